import os, pickle as cPickle
import queue
from io import StringIO
from itertools import chain
from builtins import zip as izip
copied = cPickle.loads(cPickle.dumps(list(izip(chain([1]), StringIO("a")))))
