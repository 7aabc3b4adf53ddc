import random
import numpy as np
counts = {"a": 1, "b": 0}
for word in list(counts.keys()):
    if not counts[word]:
        del counts[word]
for word, count in counts.items():
    counts[word] = count + 1
order = list(range(3))
random.shuffle(order)
sizes = list(map(len, ["ab", "c"]))
seen = []
list(map(seen.append, sizes))
digits = "".join(filter(str.isdigit, "a1b2"))
looped = [a + b for a, b in zip(range(2), sizes)], sum(map(int, digits)), np.mean(list(counts.values()))
