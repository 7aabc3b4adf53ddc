import io
log = io.StringIO()
def report((name, value), mode=0755):
    try:
        if value <> 1L:
            raise ValueError, `value`
    except ValueError, error:
        print >>log, name, error,
        print >>log
    if mode:
	return ur"\d", mode  # a tab was eight spaces
print("kept", 1)
exec "answer = 42"


# checks:
assert report(("x", 2)) == ("\\d", 493) and log.getvalue() == "x 2 \n" and answer == 42
