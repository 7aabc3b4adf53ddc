import torch


def fit(optimizer, scheduler, weight, rates):
    for epoch in range(3):
        for phase in ('train', 'val'):
            if phase == 'train':
                scheduler.step()
                rates.append(optimizer.param_groups[0]['lr'])
            if phase == 'train':
                weight.sum().backward()
                optimizer.step()


# checks:
weight, rates = torch.ones(1, requires_grad=True), []
optimizer = torch.optim.SGD([weight], lr=4)
fit(optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5), weight, rates)
assert rates == [4, 2, 1]
