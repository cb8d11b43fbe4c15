# shellcheck shell=bash disable=SC2034
# Installs what is missing and builds, for quickstart.sh and tests/run.sh, which source this file.
# With the environment of environment.yml active, it installs nothing.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(
  build-essential cmake file pkg-config libglib2.0-dev zlib1g-dev libjansson-dev libyajl-dev libhdf5-dev
  libhpdf-dev fonts-dejavu-core libopenmpi-dev openmpi-bin libopenblas-dev libtomlplusplus-dev
)
test_packages=(
  libcmocka-dev python3-pytest python3-pytest-xdist python3-h5py python3-scipy python3-jsonschema
  python3-pandas poppler-utils qpdf iproute2 procps time groff-base zsh
)

uses_conda() {
  [[ -n ${CONDA_PREFIX:-} && -f $CONDA_PREFIX/include/hpdf.h ]]
}

if uses_conda; then
  build_dir=$(realpath -m "${DDLB_BUILD:-$source_dir/build-conda}")
else
  build_dir=$(realpath -m "${DDLB_BUILD:-$source_dir/build}")
fi

give_up() {
  echo "$1 Without root, use conda-forge: see $source_dir/docs/install.md." >&2
  exit 2
}

# install_missing DEBIAN_PACKAGE...
install_missing() {
  uses_conda && return
  command -v apt-get >/dev/null || give_up "This script installs packages only with apt-get."
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq || give_up "The packages could not be installed."
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" ||
    give_up "The packages could not be installed."
}

# build [CMAKE_OPTION]...
build() {
  local python=/usr/bin/python3
  uses_conda && python=$CONDA_PREFIX/bin/python3
  cmake -S "$source_dir" -B "$build_dir" -DDDLB_PYTHON="$python" \
    -DCMAKE_RULE_MESSAGES=OFF --no-warn-unused-cli "$@"
  cmake --build "$build_dir" --parallel "$(nproc)"
}
