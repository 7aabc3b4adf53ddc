# listed: legacy-step-order: move it after
import torch


def fit(scheduler, losses):
    for loss in losses:
        scheduler.step()
        if loss is None:
            continue
        loss.backward()
