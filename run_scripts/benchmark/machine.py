"""Describes what the figures were measured on."""

import platform
import re
from importlib.metadata import distributions
from pathlib import Path

LEARNERS = ("baselines-repro", "tensorflow", "tensorflow-cpu", "numba", "mpi4py", "mpich")
PEERS = ("stable-baselines3", "torch", "sbx-rl", "jax", "rltools")
SHARED = ("numpy", "gymnasium", "mujoco", "ale-py")


def describe(venvs: dict[str, Path]) -> dict[str, str]:
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return {"CPU": cpu_model(), "System": system} | {owner: versions(venv) for owner, venv in venvs.items()}


def cpu_model() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def versions(venv: Path) -> str:
    folders = [str(folder) for folder in venv.glob("lib/python*/site-packages")]
    installed = {package.name.lower().replace("_", "-"): package.version for package in distributions(path=folders)}
    return ", ".join(f"{name} {installed[name]}" for name in LEARNERS + PEERS + SHARED if name in installed)
