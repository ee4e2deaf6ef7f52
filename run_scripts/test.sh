#!/usr/bin/env bash
# Installs the project with all its extras and runs the tests. Arguments go to pytest: -m slow runs the long ones.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
use_environment all,dev
cd "$ROOT"
# Hundreds of processes import the source, and none writes its bytecode where PYTHONDONTWRITEBYTECODE is set.
python -m compileall -q baselines_repro deepq_branching gail run_scripts tests
python -m pytest --numprocesses 2 --dist worksteal "$@"
