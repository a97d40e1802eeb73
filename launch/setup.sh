# Sourced by the other launchers. Makes .venv on first use, and again whenever the dependencies change.
#   PYTHON          the interpreter to build it with (default: python3)
#   SARJAX_EXTRAS   extras to install, such as cuda12 (default: the CUDA build that the driver and GPUs support)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=$root/.venv/bin/python

gpu_query() { nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null; }

# CUDA 13 needs driver 580, and compute capability 7.5 on every GPU. What cannot be read counts as too old.
cuda_extra() {
  local drivers capabilities
  drivers=$(gpu_query driver_version) || return 0
  capabilities=$(gpu_query compute_cap) || capabilities=0
  if all_at_least 580 "$drivers" && all_at_least 7.5 "$capabilities"; then echo cuda13; else echo cuda12; fi
}

all_at_least() { LC_ALL=C awk -v least="$1" '$1 + 0 < least { exit 1 }' <<<"$2"; }

install() {
  local extras stamp
  extras=$(echo "$@" "${SARJAX_EXTRAS-$(cuda_extra)}" | xargs | tr ' ' ,)
  stamp=$root/.venv/installed-$({ echo "$root $extras" && cat "$root"/{pyproject.toml,constraints.txt}; } | cksum | tr ' ' -)
  [[ -e $stamp ]] && return
  if ! "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "sarjax needs Python 3.11 or later: set PYTHON to such an interpreter" >&2
    exit 1
  fi
  echo "Installing sarjax into $root/.venv" >&2
  "$python" -m pip --version &>/dev/null || "${PYTHON:-python3}" -m venv "$root/.venv"
  "$python" -m pip install --quiet --disable-pip-version-check --constraint "$root/constraints.txt" \
    --editable "$root${extras:+[$extras]}" >&2
  touch "$stamp"
}
