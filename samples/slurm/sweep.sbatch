#!/usr/bin/env bash
# Measures a sweep into NAME.h5, through any number of pre-emptions and time limits.
#
#   sbatch --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 -c 4 --time=30 sweep.sbatch NAME sweep.toml
#
# All that follows NAME goes to ddlb-run.
#SBATCH --job-name=ddlb
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@90
set -euo pipefail
# Since Slurm 22.05, srun may not inherit --cpus-per-task.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

name=${1:?usage: sbatch sweep.sbatch NAME DDLB_RUN_ARGUMENT...}
shift
stopped=3
most_restarts=20

# The warning comes to this script, since mpirun on one node makes no job step that could get it.
srun --export=ALL --mpi=pmix --kill-on-bad-exit \
    ddlb-run "$@" --run "${name##*/}" --resume -o "$name.h5" &
launcher=$!
trap 'warned=1; kill -USR1 "$launcher"' USR1
warned=1
while ((warned)); do
    warned=0 status=0
    wait "$launcher" || status=$?
done

# Slurm requeues a pre-empted job itself, but not one that was warned of its time limit. The state
# tells that warning from scancel, which also stops the ranks.
if ((status == stopped && ${SLURM_RESTART_COUNT:-0} < most_restarts)) &&
    [[ $(squeue --noheader --format=%T --job="$SLURM_JOB_ID") == RUNNING ]]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
