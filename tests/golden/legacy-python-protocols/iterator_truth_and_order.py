class Countdown(object):
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __nonzero__(self):
        return self.left > 0

    def next(self):
        if not self:
            raise StopIteration
        self.left -= 1
        return self.left


ordered = sorted(Countdown(3), cmp=lambda a, b: cmp(a, b))
assert xrange(1)


# checks:
assert ordered == [0, 1, 2]
