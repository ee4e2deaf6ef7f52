"""Carries the launcher into a child Python, which finds this file through PYTHONPATH."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path

if importlib.util.find_spec("baselines_repro"):  # The child may be another installation's Python.
    importlib.import_module("baselines_repro.legacy")

# This file hides any other of its name, which must still run.
_elsewhere = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
if (_hidden := importlib.machinery.PathFinder.find_spec("sitecustomize", _elsewhere)) and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
