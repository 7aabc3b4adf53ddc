import random
import numpy as np
counts = {"a": 1, "b": 0}
for word in counts.keys():
    if not counts[word]:
        del counts[word]
for word, count in counts.items():
    counts[word] = count + 1
order = range(3)
random.shuffle(order)
sizes = map(len, ["ab", "c"])
seen = []
map(seen.append, sizes)
digits = filter(str.isdigit, "a1b2")
looped = [a + b for a, b in zip(range(2), sizes)], sum(map(int, digits)), np.mean(counts.values())


# checks:
assert counts == {"a": 2} and sorted(order) == [0, 1, 2] and seen == [2, 1]
assert digits == "12" and looped == ([2, 2], 3, 2)
