import sys, string, itertools
import numpy as np
reload(sys)
sys.setdefaultencoding("utf-8")
table = {"a": 1}
found = table.has_key("b") == False, not table.has_key("a")
total = reduce(lambda a, b: a + b, [long(1), 2]), isinstance(unicode(1), basestring)
pairs = list(itertools.izip(string.lowercase, [sys.maxint > 0])), np.asscalar(np.product([2, 3]))


# checks:
assert found == (True, False) and total == (3, True) and pairs == ([("a", True)], 6)
