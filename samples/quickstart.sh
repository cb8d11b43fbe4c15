#!/usr/bin/env bash
# Builds ddlb, slows the communication between two ranks on purpose, and shows that it is caught.
#
#   samples/quickstart.sh [FOLDER]     the results go there, or into the build folder
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/setup.sh"

install_missing "${build_packages[@]}"
build -DDDLB_RUNNER=ON
results=$(realpath -m "${1:-$build_dir/quickstart}")
mkdir -p "$results"
cd "$results"

PATH=$build_dir/bin:$PATH
# Both ranks are on this host, so all traffic stays on loopback.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
export OMPI_MCA_btl=self,vader OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
# Ranks that spin while they wait would crawl on a busy machine.
export OMPI_MCA_mpi_yield_when_idle=1

gpus=$(nvidia-smi --list-gpus 2>/dev/null | grep -c ^GPU || true)
if ((gpus >= 2)) && [[ $(ldd "$build_dir/bin/ddlb-run") == *libnccl* ]]; then
  export NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1
  sweep=(--device cuda -m 512:16384:x2 -k "1024,4096")
  slowdown=(NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1)
  cause="turns off NCCL's direct paths between the two GPUs, which leaves it sockets"
else
  sweep=(--device cpu -m 2:64:x2 -k "8,32")
  slowdown=("OMPI_MCA_btl=self,tcp")
  cause="makes MPI use loopback TCP instead of shared memory"
fi

# launch SIDE NUMBER [VARIABLE=VALUE]...
launch() {
  local side=$1 number=$2 mode=--append
  shift 2
  ((number == 1)) && mode=--force
  echo "  $side, launch $number of 3"
  env "$@" mpirun --oversubscribe -np 2 ddlb-run --primitive tp_columnwise --impl comm_only \
    "${sweep[@]}" -o "$side.h5" "$mode" >"$side-$number.log" 2>&1 ||
    { cat "$side-$number.log" >&2 && exit 1; }
}

echo
echo "Timing an all-gather on two ranks. 'after' sets ${slowdown[*]}, which"
echo "$cause."
echo "The launches alternate, so that drift in the machine hits both sides alike."
for number in 1 2 3; do
  launch before "$number"
  launch after "$number" "${slowdown[@]}"
done

printf '\n$ ddlb-compare before.h5 after.h5\n'
status=0
ddlb-compare before.h5 after.h5 || status=$?
case $status in
  0) printf '\nThat setting did not slow this machine enough to be called a regression.\n' ;;
  1) printf '\nddlb-compare exited with 1, which is how it stops a rollout.\n' ;;
  3) printf '\nddlb-compare exited with 3, which asks to measure again.\n' ;;
  *) exit "$status" ;;
esac

printf '\n$ ddlb-report -o review.pdf before.h5 after.h5\n'
ddlb-report -o review.pdf --title "Quick start: a slowdown made on purpose" before.h5 after.h5
echo "The report is $results/review.pdf"
