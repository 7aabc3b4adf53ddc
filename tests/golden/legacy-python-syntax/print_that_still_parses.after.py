import io
log = io.StringIO()
print("loss", 2, file=log)
