#!/usr/bin/env bash
# Every step of the image: installs ddlb under /usr/local, and the stand-in for DDLB in /workspace.
set -euo pipefail
DDLB_BUILD=$(mktemp -d)
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../setup.sh"

install_missing "${build_packages[@]}" python-is-python3 python3-numpy
mpi=()
if [[ ${MPI:-openmpi} == mpich ]]; then
  install_missing mpich libmpich-dev
  mpi=(-DMPI_C_COMPILER=mpicc.mpich)
  install "$source_dir/samples/kubernetes/ddlb-pod" /usr/local/bin
fi
build -DDDLB_RUNNER=ON "${mpi[@]}"
if command -v nvcc >/dev/null && [[ $(ldd "$build_dir/bin/ddlb-run") != *libnccl* ]]; then
  echo "The image has CUDA, but ddlb was built without it; see CMake's line on CUDA above." >&2
  exit 1
fi
cmake --install "$build_dir" --prefix /usr/local --strip
mkdir -p /workspace
cp -r "$source_dir/samples/cloudai/ddlb" /workspace
rm -rf "$build_dir" /var/lib/apt/lists/*
