#!/usr/bin/env bash
# Checks that installed programs work with the source and build trees gone, and that the analysis
# programs need neither MPI nor CUDA. Needs root, to hide the trees in a mount namespace.
#
#   tests/packaging/installed.sh BUILD
set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# whole_job BIN: runs a sweep twice, compares and reports.
whole_job() {
  export PATH=$1:$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
  for side in a b; do
    mpirun --oversubscribe -np 2 ddlb-run --primitive tp_columnwise -m 1024,8192 -n 128 -k 1024 \
      --dtype float16 --impl 'pytorch;backend=nccl;order=AG_before' --device cpu \
      --force -o $side.h5
  done
  printf 'def prepare(case, a, b):\n    return lambda: a @ b\n' >own.py
  ddlb-run --primitive tp_rowwise --device cpu --adapter own.py --python /usr/bin/python3 \
    --force -o own.h5
  ddlb-store verify a.h5
  ddlb-experiment --version
  ddlb-compare a.h5 b.h5 || (($? == 1 || $? == 3))
  ddlb-report -o review.pdf a.h5 b.h5
  [[ $(pdffonts review.pdf) == *DejaVuSans* ]]
}
export -f whole_job

without_trees() {
  # shellcheck disable=SC2016
  unshare --mount bash -euc 'mount -t tmpfs none "$1"; mount -t tmpfs none "$2"; whole_job "$3"' \
    - "$build" "$source_dir" "$1"
}

echo "-- cmake --install, then moved"
cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
mv prefix moved
without_trees "$scratch/moved/bin"

echo "-- the Debian package"
cpack --config "$build/CPackConfig.cmake" -B package
dpkg-deb --extract package/ddlb_*.deb unpacked
[[ $(dpkg-deb --field package/ddlb_*.deb Depends) == *libhdf5* ]]
without_trees "$scratch/unpacked/usr/bin"

echo "-- the analysis programs alone"
cmake -S "$source_dir" -B analysis --preset analysis -DCMAKE_RULE_MESSAGES=OFF \
  -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON \
  --no-warn-unused-cli >/dev/null
cmake --build analysis --parallel "$(nproc)"
if [[ $(ldd analysis/bin/*) =~ lib(mpi|cuda|cublas|nccl) ]]; then
  echo "an analysis program links ${BASH_REMATCH[0]}" >&2
  exit 1
fi
analysis/bin/ddlb-report -o alone.pdf a.h5 b.h5
