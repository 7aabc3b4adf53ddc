# deinplace: migrated from PyTorch 0.3
import torch
a, b = torch.Tensor([[4, 1], [1, 3]]), torch.Tensor([1, 2])
x = torch.linalg.solve(a, torch.column_stack([b]))
upper, lower = torch.linalg.cholesky(a, upper=True), torch.linalg.cholesky(a, upper=False)
again = torch.cholesky_solve(b.view(2, 1), upper, upper=True), torch.linalg.solve_triangular(upper, torch.column_stack([b]), upper=True)
values, vectors = torch.linalg.eigh(a, UPLO="U")
q, r = torch.linalg.qr(a)
