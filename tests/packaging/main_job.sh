#!/usr/bin/env bash
# The main job, with the programs on PATH. Without ddlb-run it takes the sample results in DOCS.
#
#   tests/packaging/main_job.sh DOCS
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo

cp "$1/samples/results/shared-memory.h5" a.h5
cp "$1/samples/results/tcp.h5" b.h5
if command -v ddlb-run; then
  for side in a b; do
    mpirun --oversubscribe -np 2 ddlb-run --primitive tp_columnwise -m 1024,8192 -n 128 -k 1024 \
      --dtype float16 --impl 'pytorch;backend=nccl;order=AG_before' --device cpu --force -o $side.h5
  done
  printf 'def prepare(case, a, b):\n    return lambda: a @ b\n' >own.py
  ddlb-run --primitive tp_rowwise --device cpu --adapter own.py --python /usr/bin/python3 -o own.h5
fi
ddlb-store verify a.h5
ddlb-compare a.h5 b.h5 || (($? == 1 || $? == 3))
ddlb-experiment -o e.h5 --best --max-launches 1 --side "a=ddlb-store export --raw a.h5" \
  --side "b=ddlb-store export --raw b.h5"
ddlb-report -o review.pdf a.h5 b.h5
grep -qa DejaVuSans review.pdf
echo "The main job works."
