"""The code that runs beside the user's own. It needs only torch and the standard library of Python 3.9."""
