#!/usr/bin/env bash
# Measures the sample results again, and redraws the README's picture of their report.
#
# Needs ddlb-run, ddlb-report, Open MPI and pdftoppm on PATH, two idle cores, root and iproute2.
set -euo pipefail

# The results record their host, so it gets a neutral name in a namespace of its own.
if [[ ${1:-} != --renamed ]]; then
  exec unshare --uts "$0" --renamed
fi
hostname node1

samples=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# launch NAME NUMBER TRANSPORT. Only these settings reach the job, and so the results.
launch() {
  env -i PATH="$PATH" HOME="$scratch" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_btl="self,$3" OMPI_MCA_pml=ob1 \
    OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo \
    mpirun --oversubscribe -np 2 ddlb-run --device cpu --primitive all_gather --impl comm_only \
    --bytes 64:128K:x2 --run "$1-$2" --append -o "$1.h5" >log 2>&1 ||
    { cat log >&2 && exit 1; }
}

for number in 1 2 3; do
  launch shared-memory "$number" vader
  launch tcp "$number" tcp
done

# Six hosts that are namespaces with links of 200 Mbit/s, of which h4 sends at a quarter of that.
env -i PATH="$PATH" HOME="$scratch" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
  OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 "$samples/../../tests/support/machine/limited_hosts.sh" sh -c '
    tc -netns h4 qdisc change dev data root tbf rate 50mbit burst 64kb latency 200ms
    mpirun --bind-to none --host h1,h2,h3,h4,h5,h6 ddlb-run --scan --device cpu --bytes 256K \
      --run scan -o scan.h5' >log 2>&1 || (($? == 1))

ddlb-report -o review.pdf --title "Loopback TCP against shared memory" shared-memory.h5 tcp.h5
pdftoppm -png -r 110 -singlefile review.pdf "$samples/../../docs/images/first-page"
cp shared-memory.h5 tcp.h5 scan.h5 "$samples"
