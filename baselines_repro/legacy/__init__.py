"""Runs code from 2017 to 2020 unchanged: `python -m baselines_repro.legacy script.py`, or import this in a notebook.

Importing it gives this process, and every Python that it starts, the old packages, the old gym and TensorFlow 1.
Nothing in it is an interface of its own.
"""

from baselines_repro.legacy.activation import activate

__all__: list[str] = []

activate()
