#!/usr/bin/env bash
# Measures a sweep, compares it with a pinned baseline, and follows the history of all nights. The job
# fails if a case regressed, failed or went missing, and with status 3 if it must be measured again.
# Changes that the history should no longer fail on go into nightly.accept.
# Writes nightly/TIME.h5 and nightly/TIME.pdf.
#
#   sbatch --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 -c 4 nightly.sbatch accepted.h5 sweep.toml
#
# All that follows the baseline goes to ddlb-run. This script never writes the baseline, since one
# that moved would forgive a regression after a night. To accept a night, copy its file there.
# LAUNCHES is the number of launches.
#SBATCH --job-name=ddlb-nightly
#SBATCH --no-requeue
#SBATCH --mail-type=FAIL
set -euo pipefail
# Since Slurm 22.05, srun may not inherit --cpus-per-task.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

baseline=${1:?usage: sbatch nightly.sbatch BASELINE.h5 DDLB_RUN_ARGUMENT...}
shift
mkdir -p nightly
tonight=nightly/$(date --utc +%Y-%m-%dT%H%M%SZ)

for ((launch = 1; launch <= ${LAUNCHES:-3}; launch++)); do
    # Status 1 means that a case failed, which the comparison reports.
    srun --export=ALL --mpi=pmix --kill-on-bad-exit ddlb-run "$@" --append -o "$tonight.h5" ||
        (($? == 1)) || exit 2
done

if [[ ! -e $baseline ]]; then
    echo "nightly.sbatch: there is no '$baseline'; to accept tonight: cp $tonight.h5 $baseline" >&2
    exit 2
fi
ddlb-report -o "$tonight.pdf" "$baseline" "$tonight.h5"
accepted=()
[[ ! -e nightly.accept ]] || accepted=(--accept nightly.accept)
against_baseline=0 over_time=0
ddlb-compare "$baseline" "$tonight.h5" || against_baseline=$?
ddlb-compare --history "${accepted[@]}" nightly/*.h5 || over_time=$?
((against_baseline != 1 && over_time != 1)) || exit 1
exit $((against_baseline ? against_baseline : over_time))
