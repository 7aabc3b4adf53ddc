# listed: legacy-python-split: at least one
import re
parts = re.split("a*|b", "xay")
