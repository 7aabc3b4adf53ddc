import torch


def affinity(x):
    similarity = (x @ x.t()).exp()
    similarity = similarity.diagonal_scatter(torch.full_like(similarity.diagonal(), 0))
    return similarity
