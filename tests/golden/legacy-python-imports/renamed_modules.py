import os, cPickle
import Queue as queue
from cStringIO import StringIO
from itertools import chain, izip
copied = cPickle.loads(cPickle.dumps(list(izip(chain([1]), StringIO("a")))))


# checks:
assert copied == [(1, "a")] and queue.Queue().empty()
