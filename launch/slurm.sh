#!/usr/bin/env bash
# One run over several hosts, with a task for each GPU. Submit it from the checkout, on a shared file system:
#   sbatch launch/slurm.sh --config=configs/holdout.py --config.data.path=MSTAR
# Two minutes before its time limit the job saves and requeues itself, until it has restarted 20 times.
# A pre-empted job saves only if the cluster sets a GraceTime. By default its tasks are killed, and the steps
# since the last checkpoint are lost. Slurm requeues it if PreemptMode is REQUEUE; otherwise submit it again.
# scancel ends the job for good, without saving. `scancel --signal=TERM JOB` saves first.
#SBATCH --job-name=sarjax
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
source launch/setup.sh
install

# The plain id of one task of an array can stand for the whole array.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

save_and_requeue() {
  local status=0
  scancel --signal=TERM "$job" # reaches the tasks alone: srun itself answers SIGTERM by killing them
  wait $! || status=$?
  if ((status == 128 + 15 && ${SLURM_RESTART_COUNT:-0} < 20)); then scontrol requeue Incomplete "$job"; fi
  exit "$status"
}

trap save_and_requeue USR1
srun "$python" -m sarjax.main --distributed "$@" &
wait $!
