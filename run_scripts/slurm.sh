#!/usr/bin/env bash
# A run that requeues itself until it has finished. UNTRIED ON A REAL CLUSTER: see docs/long-runs.md.
# Activate the Python environment, and give it `run`'s flags, with a --log_path that every node can reach:
#
#   sbatch --ntasks 64 run_scripts/slurm.sh --env Humanoid-v4 --num_timesteps 1e7 --log_path runs/humanoid
#
#SBATCH --job-name=baselines-repro
#SBATCH --ntasks=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Five minutes before the time limit, this goes to the ranks and not to this script.
#SBATCH --signal=TERM@300

# pmi2 suits MPICH. For Open MPI, export SLURM_MPI_TYPE=pmix and MPI4PY_LIBMPI.
srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit python -m baselines_repro.run "$@" --resume
status=$?

# 143 is a stop on SIGTERM. An error would only come again, so it is not requeued. scancel and pre-emption send SIGTERM
# to this script too, which then never gets here; Slurm itself requeues a job that it pre-empts.
if [ "$status" = 143 ]; then
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
