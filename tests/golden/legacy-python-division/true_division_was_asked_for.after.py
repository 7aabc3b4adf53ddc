from __future__ import division
half = len(range(3)) / 2
print(half)
