#!/usr/bin/env bash
# Sets up .venv if need be, and runs the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
install dev
cd "$root"
exec "$python" -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile "$@"
