import torch


def series(x):
    terms = torch.zeros(3)
    term = x.sum()
    terms = terms.select_scatter(term, 0, 0)
    term = term.sin()
    terms = terms.select_scatter(term, 0, 1)
    term = term * 2
    terms = terms.select_scatter(term, 0, 2)
    return terms
