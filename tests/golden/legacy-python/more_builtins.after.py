from functools import reduce
import sys, string, itertools
import numpy as np
table = {"a": 1}
found = ("b" in table) == False, not "a" in table
total = reduce(lambda a, b: a + b, [int(1), 2]), isinstance(str(1), str)
pairs = list(zip(string.ascii_lowercase, [sys.maxsize > 0])), np.prod([2, 3]).item()
