import io
log = io.StringIO()
def report(packed, mode=0o755):
    (name, value) = packed
    try:
        if value != 1:
            raise ValueError(repr(value))
    except ValueError as error:
        print(name, error, end=' ', file=log)
        print(file=log)
    if mode:
        return r"\d", mode  # a tab was eight spaces
print("kept", 1)
exec("answer = 42")
