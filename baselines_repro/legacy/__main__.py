"""`python -m baselines_repro.legacy script.py ARGS`, or `-m module ARGS`. Importing this package has patched already."""

import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.argv[1] == "-m":
        sys.argv = sys.argv[2:]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = sys.argv[1:], str(Path(sys.argv[1]).resolve().parent)
        runpy.run_path(sys.argv[0], run_name="__main__")
