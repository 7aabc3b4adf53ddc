"""Runs a notebook under the tracer, as plain Python. It needs no kernel, and no IPython."""
