#!/usr/bin/env bash
# Scans the allocation for faulty parts, measures any sweep, and asks whether the bandwidth is
# sound for the hardware. It holds both to a contract too, unless RULES is "-" or absent. Writes
# accept-JOB/{scan.h5,sweep.h5,review.pdf,drain.txt}.
#
#   sbatch --nodes=64 --ntasks-per-node=8 --gpus-per-node=8 -c 4 accept.sbatch contract.rules acceptance.toml
#
# All that follows the rules goes to ddlb-run as the sweep. TOPOLOGY may name a topology.conf, and
# SCAN_OPTIONS may hold options for the scan. SOAK=2h makes it a soak of that length.
# Only with DRAIN=1 are the listed nodes drained. Several
# nodes that make over a tenth of the allocation point to a common cause, so they take DRAIN=all.
#SBATCH --job-name=ddlb-accept
#SBATCH --exclusive
set -euo pipefail
# Since Slurm 22.05, srun may not inherit --cpus-per-task.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

rules=${1:--}
(($# == 0)) || shift
folder=accept-$SLURM_JOB_ID
mkdir -p "$folder"
read -ra scan <<<"${SCAN_OPTIONS:-}"
[[ -z ${TOPOLOGY:-} ]] || scan+=(--topology "$TOPOLOGY")
[[ -z ${SOAK:-} ]] || scan+=(--soak "$SOAK")

measure() {
    srun --export=ALL --mpi=pmix --kill-on-bad-exit ddlb-run --resume "$@"
}

# A lost rank ends a scan, and resuming goes on without it. What failed is in the stores.
for _ in 1 2 3; do
    measure --scan "${scan[@]}" -o "$folder/scan.h5" >/dev/null && break
    (($? != 2)) || exit 2
done
(($# == 0)) || measure "$@" -o "$folder/sweep.h5" || (($? != 2))

question=(--outliers host --health "$folder"/*.h5)
[[ $rules == - ]] || question+=(--expect-from "$rules")
status=0
ddlb-compare "${question[@]}" || status=$?
((status != 2)) || exit 2
ddlb-report -o "$folder/review.pdf" "${question[@]}" || (($? != 2))
ddlb-compare --format hosts --fail-on none "${question[@]}" >"$folder/drain.txt"
listed=$(wc -l <"$folder/drain.txt")
if [[ ${DRAIN:-} == 1 ]] && ((listed > 1 && 10 * listed > SLURM_JOB_NUM_NODES)); then
    echo "Nothing was drained: $listed of $SLURM_JOB_NUM_NODES nodes are listed, so look for a" \
        "cause that they share. Read $folder/review.pdf; DRAIN=all drains them all the same." >&2
elif [[ ${DRAIN:-} == 1 || ${DRAIN:-} == all ]]; then
    while IFS=$'\t' read -r host reason; do
        scontrol update NodeName="$host" State=DRAIN Reason="ddlb: $reason"
    done <"$folder/drain.txt"
fi
exit "$status"
