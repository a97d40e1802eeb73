#!/usr/bin/env bash
# The GPU figures of docs/performance.md, one process a case so that each has its own peak memory.
set -euo pipefail
bench() { echo "$*" && "$(dirname "$0")/run.sh" bench --json "$@"; }
bench --case stylegan2-paper "$@"
bench --case ascgan-paper "$@"
bench --case ascgan-paper --config.train.batch_size=16 --config.train.precision=float32 "$@"
