#!/usr/bin/env bash
# The main paper's set-up: each batch is split over two GPUs. Arguments are those of run.sh.
#   launch/two_gpus.sh --config=configs/holdout.py --config.data.path=MSTAR
set -euo pipefail
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0,1}
export JAX_PLATFORMS=cuda,cpu # without a GPU, stop at once
exec "$(dirname "$0")/run.sh" "$@"
