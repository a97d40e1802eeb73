#!/usr/bin/env bash
# The main paper's set-up: each batch is split over two GPUs. Arguments are those of run.sh.
#   launch/two_gpus.sh --config=configs/holdout.py --config.data.path=MSTAR
set -euo pipefail
source "$(dirname "$0")/setup.sh"
install
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES-0,1} JAX_PLATFORMS=cuda,cpu
gpus=$("$python" -c 'import jax; print(jax.device_count("cuda"))' 2>/dev/null) || gpus=0
if ((gpus < 2)); then
  echo "two_gpus.sh needs two GPUs, and JAX finds $gpus with CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES:" \
    "check nvidia-smi and that .venv has JAX's CUDA build, or use launch/run.sh" >&2
  exit 1
fi
exec "$python" -m sarjax.main "$@"
