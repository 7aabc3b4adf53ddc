from os import path as path

try:
    import cPickle as pickle
except:
    import pickle
