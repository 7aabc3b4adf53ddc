# deinplace: migrated from PyTorch 0.3
import torch


def standardise(rows, weights):
    mean = rows.mean(1)
    spread = rows.var(1, keepdim=True).add(1).sqrt()
    return (rows - mean.unsqueeze(1).expand_as(rows)) / spread.expand_as(rows), mean * weights
