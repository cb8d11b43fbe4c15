#!/usr/bin/env bash
# Packs run.py, its programs and this host's Open MPI for a GPU host that cannot build. That host
# supplies Python, glibc and NVIDIA's libraries, of releases no older than this one's.
#
#   tests/gpu/pack.sh ddlb-gpu.tar.gz                    here, after a build with -DDDLB_TESTS=ON
#   tar -xf ddlb-gpu.tar.gz && ddlb-gpu/run -o results   there
set -euo pipefail
(($# == 1)) || {
  echo "usage: $0 ARCHIVE.tar.gz" >&2
  exit 2
}
here=$(dirname "$(realpath "$0")")
build=${DDLB_BUILD:-$here/../../build}
PATH=$build/bin:$build/tests/bin:$PATH

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
pack=$scratch/ddlb-gpu
mkdir -p "$pack"/{bin,lib,root}
cp "$here"/*.py "$here/../../samples/adapter.py" "$pack"
cp --recursive "$build/share" "$pack"
for name in ddlb-run ddlb-store gpu_device_test gpu_bare_loop mpirun; do
  cp "$(command -v "$name")" "$pack/bin"
done

mpi_folder() {
  ompi_info --parsable --path "$1" | cut -d: -f3
}

# Open MPI and PMIx find their plug-ins and texts under a new root, at the paths they had here.
pmix=$(ldd "$(mpi_folder pkglibdir)"/mca_pmix_*.so | awk '$1 ~ /^libpmix/ { print $3; exit }')
pmix=$(dirname "$(realpath "$pmix")")
for folder in "$(mpi_folder pkglibdir)" "$(mpi_folder pkgdatadir)" "$pmix"/{pmix,../share/pmix}; do
  cp --recursive --dereference --parents "$(realpath -s "$folder")" "$pack/root"
done
# Every job stays on the one host.
find "$pack/root" -regextype egrep -regex '.*_(ofi|ucx|psm2?|openib|romio[0-9]*)\.so' -delete

supplied='^lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cu(da|dart|blas|blasLt)|nccl)\.so'
find "$pack" -type f \( -path '*/bin/*' -o -name '*.so' \) -exec ldd {} + |
  SUPPLIED=$supplied awk '$3 ~ /^\// && $1 !~ ENVIRON["SUPPLIED"] && !seen[$1]++ { print $3 }' |
  xargs cp --target-directory "$pack/lib"

cat >"$pack/run" <<'END'
#!/bin/sh
pack=$(dirname "$(realpath "$0")")
export DDLB_BUILD="$pack" OPAL_DESTDIR="$pack/root" PMIX_DESTDIR="$pack/root"
export LD_LIBRARY_PATH="$pack/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/cuda/lib64"
export OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
exec python3 "$pack/run.py" "$@"
END
chmod +x "$pack/run"
tar --create --gzip --file "$1" --directory "$scratch" ddlb-gpu
