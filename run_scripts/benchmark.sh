#!/usr/bin/env bash
# Times our training beside the peers' and prints Markdown tables. Use a quiet Linux machine.
#   run_scripts/benchmark.sh [CASE...] [--rounds N] [--scale X] [--json FILE]
# The peers are installed on first use, in $PEERS_VENV (default: .venv-peers).
# RLtools also needs a compiler and OpenBLAS: sudo apt-get install g++ libopenblas-dev
set -euo pipefail
source "$(dirname "$0")/environment.sh"
use_environment atari,dm-control

PYTHONPATH="$ROOT" exec python -m run_scripts.benchmark --peers-venv "${PEERS_VENV:-$ROOT/.venv-peers}" "$@"
