"""The versions that decide a run's numbers, as saved files and `config.json` record them."""

import contextlib
import functools
import platform
from importlib import metadata

__version__ = "0.1.0"

_PACKAGES = ("tensorflow", "tensorflow-cpu", "numpy", "gymnasium", "gym", "mujoco", "mpi4py", "dm-control", "ale-py")


@functools.cache
def installed_versions() -> dict[str, str]:
    versions = {"baselines-repro": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
