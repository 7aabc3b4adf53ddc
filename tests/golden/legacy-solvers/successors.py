import torch
a, b = torch.Tensor([[4, 1], [1, 3]]), torch.Tensor([1, 2])
x, _ = torch.gesv(b, a)
upper, lower = torch.potrf(a), a.potrf(upper=False)
again = torch.potrs(b.view(2, 1), upper), torch.trtrs(b, upper)[0]
values, vectors = torch.symeig(a, eigenvectors=True)
q, r = torch.qr(a)


# checks:
column = b.view(2, 1)
assert torch.allclose(a @ x, column) and torch.allclose(again[0], x) and torch.allclose(upper @ again[1], column)
assert torch.allclose(upper.t() @ upper, a) and torch.allclose(lower, upper.t()) and torch.allclose(q @ r, a)
assert torch.allclose(vectors @ values.diag() @ vectors.t(), a)
