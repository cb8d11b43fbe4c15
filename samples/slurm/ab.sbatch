#!/usr/bin/env bash
# Is B slower than A? Alternates the two on the same nodes until that is decided, so that neither
# the choice of nodes nor a drift in time can pass for an effect. Writes ab-JOB/{ab.h5,review.pdf}.
#
#   sbatch --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 -c 4 ab.sbatch \
#       'NCCL_ALGO=Ring' 'NCCL_ALGO=Tree NCCL_PROTO=LL128' sweep.toml
#
# A and B are variables between spaces; '' changes nothing. The rest goes to ddlb-run.
# LAUNCHES fixes the number of launches of each.
#SBATCH --job-name=ddlb-ab
#SBATCH --no-requeue
set -euo pipefail
# Since Slurm 22.05, srun may not inherit --cpus-per-task.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

if (($# < 3)) || [[ ! "$1 $2 " =~ ^\ *([A-Za-z_][A-Za-z0-9_]*=[^\ ]*\ +)*$ ]]; then
    echo "usage: sbatch ab.sbatch A B DDLB_RUN_ARGUMENT..., with lists of NAME=VALUE" >&2
    exit 2
fi

# The quoted command of one side. --env outranks the sweep's own variables.
side() {
    local variables words
    read -ra variables <<<"$1"
    words=(env "${variables[@]}" srun --export=ALL --mpi=pmix --kill-on-bad-exit
        ddlb-run "${@:2}" "${variables[@]/#/--env=}")
    echo "${words[*]@Q}"
}

folder=ab-$SLURM_JOB_ID
mkdir "$folder"
status=0
ddlb-experiment -o "$folder/ab.h5" --side "a=$(side "$1" "${@:3}")" --side "b=$(side "$2" "${@:3}")" \
    --min-launches "${LAUNCHES:-3}" --max-launches "${LAUNCHES:-20}" || status=$?
((status == 2)) || ddlb-report -o "$folder/review.pdf" "$folder/ab.h5" --by side --baseline a
exit "$status"
