#!/usr/bin/env bash
# Runs the tests on the oldest releases that setup.py allows, in .venv-oldest. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
VENV="${BASELINES_REPRO_OLDEST_VENV:-$PWD/.venv-oldest}"
python3 -m venv "$VENV"
source "$VENV/bin/activate"

# "name>=1.2,<2" becomes "name==1.2.*".
grep -oE '"[A-Za-z0-9_-]+(\[[a-z0-9]+\])?>=[0-9.]+' setup.py | sed -E 's/"//; s/\[.*\]//; s/>=(.*)/==\1.*/' >"$VENV/oldest.txt"
# The robotics extra is left out, because it needs a later Gymnasium.
python -m pip install --quiet --constraint "$VENV/oldest.txt" \
  --editable ".[gym,atari,box2d,dm-control,video,tensorboard,moac,optuna,onnx,datasets,dev]"
python -m pytest --numprocesses 2 --dist worksteal "$@"
