#!/usr/bin/env bash
# Is B slower than A? Alternates the two on the same nodes, so that neither the choice of nodes nor
# a drift in time can pass for an effect. Writes ab-JOB/{a.h5,b.h5,review.pdf}.
#
#   sbatch --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 ab.sbatch \
#       'NCCL_ALGO=Ring' 'NCCL_ALGO=Tree NCCL_PROTO=LL128' sweep.toml
#
# A and B are variables between spaces; '' changes nothing. The rest goes to ddlb-run.
# LAUNCHES is the number of launches of each.
#SBATCH --job-name=ddlb-ab
#SBATCH --no-requeue
set -euo pipefail
# Since Slurm 22.05, srun may not inherit --cpus-per-task.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

if (($# < 3)); then
    echo "usage: sbatch ab.sbatch 'NAME=VALUE...' 'NAME=VALUE...' DDLB_RUN_ARGUMENT..." >&2
    exit 2
fi
declare -A settings=([a]=$1 [b]=$2)
shift 2
if [[ ! "${settings[a]} ${settings[b]} " =~ ^\ *([A-Za-z_][A-Za-z0-9_]*=[^\ ]*\ +)*$ ]]; then
    echo "ab.sbatch: '${settings[a]}' and '${settings[b]}' must be lists of NAME=VALUE" >&2
    exit 2
fi
folder=ab-$SLURM_JOB_ID
mkdir "$folder"

for ((launch = 1; launch <= ${LAUNCHES:-5}; launch++)); do
    for side in a b; do
        read -ra variables <<<"${settings[$side]}"
        # --env outranks the sweep's own variables, and has each one recorded.
        # Status 1 means that a case failed, which the comparison reports.
        env "${variables[@]}" srun --export=ALL --mpi=pmix --kill-on-bad-exit \
            ddlb-run "$@" "${variables[@]/#/--env=}" --run "$side$launch" --append \
            -o "$folder/$side.h5" || (($? == 1)) || exit 2
    done
done

ddlb-report -o "$folder/review.pdf" "$folder/a.h5" "$folder/b.h5"
ddlb-compare "$folder/a.h5" "$folder/b.h5"
