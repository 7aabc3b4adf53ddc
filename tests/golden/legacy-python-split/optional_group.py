import re
tokens = [part for part in re.split(r"(\W+)?", "hi, you") if part], re.split(",+", "a,,b")


# checks:
assert tokens == (["hi", ", ", "you"], ["a", "b"])
