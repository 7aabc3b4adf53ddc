import torch


def spell(ids, words):
    return [words[str(token)] for token in ids.data], " ".join(map(str, ids.data))


# checks:
assert spell(torch.tensor([1, 0]), {"0": "a", "1": "b"}) == (["b", "a"], "1 0")
