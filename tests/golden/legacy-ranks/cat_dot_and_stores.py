import torch
a, b = torch.ones(3), torch.zeros(3, 2)
beside = torch.cat((a, b), 1)
def stacked(wide):
    steps = [torch.ones(2, 3)]
    if wide:
        steps.append(torch.zeros(2, 3, 1))
    return torch.cat(steps)
overlap = torch.dot(b + 1, b + 2)
table, cube = torch.zeros(3, 2), torch.zeros(3, 3, 1)
table[:, 0] = torch.ones(3, 4).sum(1, keepdim=True)
for place in range(1, 2):
    table[:, place:place + 1] = a
cube[:, :, 0] = torch.Tensor([1, 2, 3])


# checks:
assert beside.tolist() == [[1, 0, 0]] * 3 and stacked(True).shape == (4, 3, 1) and stacked(False).shape == (2, 3)
assert overlap == 12 and table.tolist() == [[4, 1]] * 3 and cube[0, :, 0].tolist() == [1, 2, 3]
