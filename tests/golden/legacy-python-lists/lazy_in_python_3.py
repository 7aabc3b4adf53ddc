import itertools
evens = filter(lambda n: n % 2 == 0, itertools.count())
first = next(evens), 3 / 2
def doubled(sparse):
    return sparse.values()[0]
