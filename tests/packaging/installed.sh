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

cp "$source_dir/tests/packaging/main_job.sh" .

# without_trees PREFIX [FOLDER]...: runs the main job with the trees, and those folders, hidden.
without_trees() {
  # shellcheck disable=SC2016
  PATH=$1/bin:/usr/bin:/bin unshare --mount bash -euc \
    'for folder in "${@:2}"; do mount -t tmpfs none "$folder"; done; ./main_job.sh "$1"' \
    - "$1/share/doc/ddlb" "${@:2}" "$build" "$source_dir"
}

echo "-- cmake --install, then moved"
cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
mv prefix moved
without_trees "$scratch/moved"

echo "-- the Debian packages"
cpack --config "$build/CPackConfig.cmake" -B package
dpkg-deb --extract package/ddlb-analysis_*.deb unpacked
depends=$(dpkg-deb --field package/ddlb-analysis_*.deb Depends)
[[ $depends == *libhdf5* && $depends != *mpi* ]]
if [[ $(ldd unpacked/usr/bin/*) =~ lib(mpi|cuda|cublas|nccl) ]]; then
  echo "an analysis program links ${BASH_REMATCH[0]}" >&2
  exit 1
fi
[[ $(dpkg-deb --field package/ddlb_*.deb Depends) == *ddlb-analysis* ]]
dpkg-deb --extract package/ddlb_*.deb unpacked
without_trees "$scratch/unpacked/usr"

echo "-- the tarball"
"$source_dir/tests/packaging/tarball.sh" package
tar -xf package/*.tar.gz
without_trees "$(realpath ddlb-analysis-*)" "${XDG_CACHE_HOME:-$HOME/.cache}/ddlb/tarball"
