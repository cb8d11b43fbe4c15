#!/usr/bin/env bash
# Which node is slow? Submits a job array that runs one sweep on each node and its neighbour, then a
# job that names the outliers. Every node is in two pairs, which tells it from its partners.
# Writes pairs-JOB/{TASK.h5,outliers.txt} and prints the last job's id.
#
#   node-pairs.sh 'node[01-16]' --ntasks-per-node=8 --gpus-per-node=8 --cpus-per-task=8 -- sweep.toml
#
# What precedes `--` goes to sbatch, and what follows it to ddlb-run. SBATCH_ACCOUNT and
# SBATCH_PARTITION in the environment reach both jobs.
set -euo pipefail

refuse() {
    echo "node-pairs.sh: $1" >&2
    exit 2
}

usage="usage: node-pairs.sh NODES [SBATCH_OPTION...] -- DDLB_RUN_ARGUMENT..."
(($# > 0)) || refuse "$usage"
mapfile -t nodes < <(scontrol show hostnames "$1")
((${#nodes[@]} >= 3)) || refuse "'$1' must name three nodes or more"
shift
options=()
while (($# > 0)) && [[ $1 != -- ]]; do
    options+=("$1")
    shift
done
(($# > 1)) || refuse "$usage"
shift

# sbatch gives all tasks of an array the same nodes, so hold them while each is given its own.
array=$(
    sbatch --parsable --hold --job-name=ddlb-pairs --nodes=2 --array="0-$((${#nodes[@]} - 1))" \
        --requeue --open-mode=append "${options[@]}" /dev/stdin "$@" <<'TASK'
#!/usr/bin/env bash
exec srun --export=ALL --mpi=pmix --kill-on-bad-exit ddlb-run "$@" \
    --run "$SLURM_JOB_NODELIST" --resume -o "pairs-$SLURM_ARRAY_JOB_ID/$SLURM_ARRAY_TASK_ID.h5"
TASK
)
array=${array%%;*}
trap 'scancel "$array"' ERR
mkdir "pairs-$array"
for task in "${!nodes[@]}"; do
    neighbour=${nodes[(task + 1) % ${#nodes[@]}]}
    scontrol update JobId="${array}_$task" ReqNodeList="${nodes[task]},$neighbour"
done
scontrol release "$array"

sbatch --parsable --export=ALL --job-name=ddlb-outliers --dependency="afterany:$array" \
    --output="pairs-$array/outliers.txt" --wrap="ddlb-compare --outliers host pairs-$array/*.h5"
