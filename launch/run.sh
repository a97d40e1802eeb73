#!/usr/bin/env bash
# Sets up .venv if need be, and runs `python -m sarjax.main` with these arguments.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
install
exec "$python" -m sarjax.main "$@"
