#!/usr/bin/env bash
# Installs the project and reproduces the suite gail-mujoco. It takes reproduce's flags: --list shows the cost.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
use_environment

exec python -m baselines_repro.reproduce gail-mujoco "$@"
