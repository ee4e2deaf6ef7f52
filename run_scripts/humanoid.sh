#!/usr/bin/env bash
# Imitates a folder of .amc clips with the CMU humanoid, for ten million steps on every core, and films the result.
# Start it again to resume. Flags after the folder go to `python -m gail.vae imitate`.
set -euo pipefail
clips="${1:?Name the folder of .amc clips: run_scripts/humanoid.sh CLIPS}"
source "$(dirname "$0")/environment.sh"
use_environment dm_control,video

folder=runs/humanoid
ranks="$(python -c 'import psutil; print(psutil.cpu_count(logical=False))')"
python -m gail.vae train --mocap "$clips" --seed 0 --save_path "$folder/vae.zip" --log_path "$folder/vae" --resume
mpirun -np "$ranks" python -m gail.vae imitate "$folder/vae.zip" --mocap "$clips" --seed 0 --num_timesteps 1e7 \
  --log_path "$folder/gail" --resume "${@:2}"
python -m gail.vae play "$folder/vae.zip" "$folder/gail" --mocap "$clips" --video "$folder/beside.mp4"
