try:
    import cPickle as pickle
except:
    import pickle
