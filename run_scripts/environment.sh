# Sourced by the other scripts. `use_environment [EXTRAS]` makes the project's virtual environment in .venv (or in
# $BASELINES_REPRO_VENV) if need be, installs the checkout into it with those extras, and activates it.
ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

use_environment() {
  local extras="${1:-}" venv="${BASELINES_REPRO_VENV:-$ROOT/.venv}"
  local done_for="$venv/installed-${extras:-base}-$({ echo "$ROOT"; cat "$ROOT/setup.py"; } | cksum | cut -d' ' -f1)"
  if [ ! -x "$venv/bin/pip" ]; then
    "${PYTHON:-python3}" -m venv "$venv"
  fi
  set +u
  source "$venv/bin/activate"
  set -u
  if [ ! -e "$done_for" ]; then
    echo "Installing into $venv. The first time takes a few minutes."
    python -m pip install --quiet --no-compile --editable "$ROOT${extras:+[$extras]}"
    # Without bytecode, every rank takes three times as long to import TensorFlow. pip would make it on one core.
    # Like pip, pass over files that do not compile.
    python -W ignore -m compileall -qq -j 0 "$venv/lib" || true
    touch "$done_for"
  fi
}
