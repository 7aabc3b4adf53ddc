import torch
x = torch.Tensor([[0, 2]])
spreads = x.var(1, True), torch.var(x, 1, False, False)


# checks:
assert [each.tolist() for each in spreads] == [[[2]], [1]]
