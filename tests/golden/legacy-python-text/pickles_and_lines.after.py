import os, pickle, tempfile
def copied(value):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "saved")
        with open(path, 'w') as out:
            out.write("one two")
        with open(path) as lines:
            words = [line.split()[0] for line in lines]
        with open(path, 'rb') as lines:
            words += [line.decode('utf-8') for line in lines]
        with open(path, 'wb') as out:
            pickle.dump(value, out)
        with open(path, "rb") as saved:
            return pickle.load(saved), words
