"""The traced process starts here, by path, in an environment that need not have deinplace installed."""

import importlib.util
import os
import sys
import warnings

if __name__ in ("__main__", "attach"):
    if __name__ == "__main__" and sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    # Putting our parent folder on `sys.path` would put our environment's packages before the user's.
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    spec = importlib.util.spec_from_file_location("deinplace", os.path.join(package, "__init__.py"))
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(sys.modules.setdefault("deinplace", importlib.util.module_from_spec(spec)))
    from deinplace.diagnose.protocol import FOLDER, NO_TORCH, OLD_TORCH
    from deinplace.version import is_too_old

    if importlib.util.find_spec("torch") is None:
        sys.exit(NO_TORCH)

    warnings.filterwarnings("ignore", "Failed to initialize NumPy")  # It would be shown again in each run.
    import torch

    if is_too_old(torch.__version__):
        with open(os.path.join(os.environ[FOLDER], OLD_TORCH), "w") as note:
            note.write(torch.__version__)
        sys.exit(NO_TORCH)

    from deinplace.diagnose import child

    if __name__ == "attach":
        child.attach()
    else:
        child.main(sys.argv[1:])
