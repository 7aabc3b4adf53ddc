import sys
emit = print
half = len(sys.argv) / 2
first = sys.argv[: len("ab") // 2], f"{half}"
print("a", end="")
