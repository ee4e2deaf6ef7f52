"""`python -m baselines_repro.legacy script.py ARGS`. Importing this package has patched already."""

from baselines_repro.legacy.command import main

if __name__ == "__main__":
    main()
