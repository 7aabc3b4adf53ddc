# deinplace: migrated from PyTorch 0.3
import torch


def fit(optimizer, scheduler, weight, rates):
    for epoch in range(3):
        for phase in ('train', 'val'):
            if phase == 'train':
                rates.append(optimizer.param_groups[0]['lr'])
            if phase == 'train':
                weight.sum().backward()
                optimizer.step()
            if phase == 'train':
                scheduler.step()
