#!/usr/bin/env bash
# Scans the allocation for faulty parts, measures any sweep, and holds both to a contract. Writes
# accept-JOB/{scan.h5,sweep.h5,review.pdf,drain.txt}.
#
#   sbatch --nodes=64 --ntasks-per-node=8 --gpus-per-node=8 accept.sbatch contract.rules acceptance.toml
#
# All that follows the rules goes to ddlb-run as the sweep. TOPOLOGY may name a topology.conf, and
# SCAN_OPTIONS may hold options for the scan. Only with DRAIN=1 are the listed nodes drained.
#SBATCH --job-name=ddlb-accept
#SBATCH --exclusive
set -euo pipefail
# Since Slurm 22.05, srun may not inherit --cpus-per-task.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

rules=${1:?usage: sbatch accept.sbatch RULES [DDLB_RUN_ARGUMENT]...}
shift
folder=accept-$SLURM_JOB_ID
mkdir -p "$folder"
read -ra scan <<<"${SCAN_OPTIONS:-}"
[[ -z ${TOPOLOGY:-} ]] || scan+=(--topology "$TOPOLOGY")

measure() {
    srun --export=ALL --mpi=pmix --kill-on-bad-exit ddlb-run --resume "$@"
}

# A lost rank ends a scan, and resuming goes on without it. What failed is in the stores.
for _ in 1 2 3; do
    measure --scan "${scan[@]}" -o "$folder/scan.h5" >/dev/null && break
    (($? != 2)) || exit 2
done
(($# == 0)) || measure "$@" -o "$folder/sweep.h5" || (($? != 2))

question=(--outliers host --expect-from "$rules" "$folder"/*.h5)
status=0
ddlb-compare "${question[@]}" || status=$?
((status != 2)) || exit 2
ddlb-report -o "$folder/review.pdf" "${question[@]}" || (($? != 2))
ddlb-compare --format hosts --fail-on none "${question[@]}" >"$folder/drain.txt"
while IFS=$'\t' read -r host reason && [[ ${DRAIN:-} == 1 ]]; do
    scontrol update NodeName="$host" State=DRAIN Reason="ddlb: $reason"
done <"$folder/drain.txt"
exit "$status"
