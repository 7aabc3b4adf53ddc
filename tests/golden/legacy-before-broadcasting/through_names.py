import torch


def standardise(rows, weights):
    mean = rows.mean(1)
    spread = rows.var(1).add(1).sqrt()
    return (rows - mean.expand_as(rows)) / spread.expand_as(rows), mean * weights


# checks:
rows = torch.tensor([[0.0, 2], [4, 8]])
scaled, weighted = standardise(rows, torch.tensor([1.0, 2]))
assert torch.allclose(scaled[1], torch.tensor([-2, 2]) / 3) and weighted.tolist() == [1, 12]
