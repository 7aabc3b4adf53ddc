def kernel(x):
    gram = x @ x.t()
    gram.diagonal().add_(0.1)
    return gram.softmax(dim=-1)


def drive(make):
    return kernel(make(3, 4))
