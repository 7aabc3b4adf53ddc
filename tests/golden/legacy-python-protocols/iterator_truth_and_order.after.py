import functools
class Countdown(object):
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __nonzero__(self):
        return self.left > 0
    __bool__ = __nonzero__

    def next(self):
        if not self:
            raise StopIteration
        self.left -= 1
        return self.left
    __next__ = next


ordered = sorted(Countdown(3), key=functools.cmp_to_key(lambda a, b: int(a > b) - int(a < b)))
assert range(1)
