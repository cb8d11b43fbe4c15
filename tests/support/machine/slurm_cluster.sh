#!/usr/bin/env bash
# Runs COMMAND as root on a private Slurm cluster: node1 to node4, each with its own host name and
# four CPUs. The only network is a loopback of its own, and every process ends with COMMAND.
#
#   slurm_cluster.sh srun --mpi=pmix --nodes=2 ddlb-run --check
set -euo pipefail

if (($$ != 1)); then
    exec unshare --net --uts --mount-proc --pid --kill-child "$0" "$@"
fi

nodes=(node1 node2 node3 node4)
home=/run/slurm-cluster
export SLURM_CONF=$home/slurm.conf

make_network() {
    hostname login
    ip link set lo up
    # The C library looks up no IPv4 names while 127.0.0.1 is the only address.
    ip address add 127.0.1.1/8 dev lo
    echo "127.0.0.1 localhost login ${nodes[*]}" >$home/hosts
    mount --bind $home/hosts /etc/hosts
}

configure() {
    printf '%s\n' ClusterName=testing SlurmctldHost=login SlurmUser=root MailProg=/bin/true \
        "StateSaveLocation=$home" "SlurmdSpoolDir=$home/%n" "SlurmdPidFile=$home/%n.pid" \
        "TmpFS=$home/%n" SlurmdParameters=config_overrides \
        ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none \
        SelectType=select/cons_tres SelectTypeParameters=CR_CPU MessageTimeout=60 KillWait=15 \
        SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0 \
        "NodeName=node[1-${#nodes[@]}] CPUs=4 Port=[7001-700${#nodes[@]}]" \
        "PartitionName=all Nodes=ALL Default=YES" >"$SLURM_CONF"
}

wait_until() {
    for _ in {1..600}; do
        "$@" 2>/dev/null && return
        sleep 0.1
    done
    echo "slurm_cluster.sh: gave up waiting for: $*" >&2
    tail $home/*.log >&2
    exit 1
}

all_idle() {
    [[ $(sinfo --noheader --format='%D %T') == "${#nodes[@]} idle" ]]
}

mount -t tmpfs -o mode=755 tmpfs /run
mkdir $home /run/munge
make_network
configure

mungekey --create --keyfile=$home/munge.key
munged --foreground --key-file=$home/munge.key --seed-file=$home/seed &>$home/munged.log &
wait_until munge --no-input --output=/dev/null
slurmctld -D &>$home/slurmctld.log &
wait_until scontrol show partition >/dev/null
for node in "${nodes[@]}"; do
    mkdir "$home/$node"
    unshare --uts sh -c "hostname $node && exec slurmd -D" &>"$home/$node.log" &
done
wait_until all_idle

"$@"
