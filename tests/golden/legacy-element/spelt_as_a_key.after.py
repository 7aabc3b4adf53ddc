# deinplace: migrated from PyTorch 0.3
import torch


def spell(ids, words):
    return [words[str(token)] for token in ids.data.tolist()], " ".join(map(str, ids.data.tolist()))
