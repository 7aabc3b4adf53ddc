import io
log = io.StringIO()
print >>log, "loss", 2


# checks:
assert log.getvalue() == "loss 2\n"
