"""Makes the peers' environment."""

import os
import subprocess
import sys
from pathlib import Path

REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def install_peers(venv: Path) -> None:
    """pip adds only what is missing, so this also completes an install that was interrupted."""
    print(f"Checking the peers in {venv}; installing them takes some minutes.", file=sys.stderr)
    if not (venv / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    # Without bytecode, the peers' start-up would include compiling their imports.
    pip_install = [str(venv / "bin/python"), "-m", "pip", "install", "--quiet", "--compile"]
    # With this checkout on its path, pip would take the project for installed there, and report what that lacks.
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([*pip_install, "-r", REQUIREMENTS], stdout=sys.stderr, check=True, env=clean, cwd=venv)
