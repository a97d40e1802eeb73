#!/usr/bin/env bash
# One run over several hosts, with a task for each GPU. Submit it from the checkout, on a shared file system:
#   sbatch launch/slurm.sh --config=configs/holdout.py --config.data.path=MSTAR
# A pre-empted job saves, is requeued and carries on.
#SBATCH --job-name=sarjax
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
set -euo pipefail
source launch/setup.sh
install
exec srun "$python" -m sarjax.main --distributed "$@"
