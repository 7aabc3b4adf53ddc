def kernel(x):
    gram = x @ x.t()
    gram = gram.diagonal_scatter(gram.diagonal().add(0.1))
    return gram.softmax(dim=-1)
