# Sourced by the other launchers. Makes .venv on first use, and again whenever the dependencies change.
#   PYTHON          the interpreter to build it with (default: python3.14, as in .python-version, or else python3)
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

# From the checkout, where pyenv and uv heed .python-version. ArrayRecord has no build for a later Python.
base_python() {
  local name wanted
  wanted=$(<.python-version)
  for name in ${PYTHON:+"$PYTHON"} "python$wanted" python3; do
    [[ $("$name" --version 2>/dev/null) == "Python $wanted."* ]] && "$name" -c 'import sys; print(sys.executable)' && return
    [[ ${PYTHON-} ]] && break
  done
  return 1
}

install() {
  local base extras stamp
  extras=$(echo "$@" "${SARJAX_EXTRAS-$(cuda_extra)}" | xargs | tr ' ' ,)
  stamp=$root/.venv/installed-$({ echo "$root $extras" && cat "$root"/{.python-version,pyproject.toml,constraints.txt}; } | cksum | tr ' ' -)
  [[ -e $stamp ]] && return
  if ! base=$(cd "$root" && base_python); then
    echo "sarjax needs Python $(<"$root/.python-version"): set PYTHON to such an interpreter" >&2
    exit 1
  fi
  echo "Installing sarjax into $root/.venv" >&2
  [[ $("$python" --version 2>/dev/null) == "Python $(<"$root/.python-version")."* ]] || "$base" -m venv --clear "$root/.venv"
  "$python" -m pip --version &>/dev/null || "$python" -m ensurepip >&2
  "$python" -m pip install --quiet --disable-pip-version-check --constraint "$root/constraints.txt" \
    --editable "$root${extras:+[$extras]}" >&2
  touch "$stamp"
}
