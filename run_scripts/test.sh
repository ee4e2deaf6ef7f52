#!/usr/bin/env bash
# Installs the project with all its extras and runs the tests. Arguments go to pytest: -m slow runs the long ones.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
use_environment all,dev
cd "$ROOT"
python -m pytest --numprocesses 2 --dist worksteal "$@"
