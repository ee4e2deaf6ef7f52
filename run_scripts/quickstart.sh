#!/usr/bin/env bash
# Installs the project, trains PPO2 on Reacher on 8 ranks, evaluates the saved policy and draws its learning curve.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
use_environment

folder="runs/quickstart-$(date +%Y%m%d-%H%M%S)"
# Short rollouts give a short run enough updates to learn from.
mpirun -np 8 python -m baselines_repro.run --alg ppo2 --seed 0 --log_path "$folder" \
  --num_timesteps 40000 --nsteps=512 --nminibatches=8 --lr=lin_1e-3 --log_interval=20
python -m baselines_repro.evaluate "$folder/policy.zip"
python -m baselines_repro.plot "$folder"
