# listed: legacy-solvers: torch.linalg.solve(A, B)
import torch


def solve(b, a):
    x, factors = torch.gesv(b, a)
    return x, factors
