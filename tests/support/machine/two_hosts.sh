#!/usr/bin/env bash
# Runs COMMAND as root on the host "east", from which mpirun can reach the host "west". The two are
# network and UTS namespaces that share the file system. They are joined by the links "control",
# for mpirun, and "data", for the ranks. Every process ends with COMMAND.
#
#   two_hosts.sh mpirun --host east,west ddlb-run --check
set -euo pipefail

# mpirun calls this script in place of ssh.
if [[ $1 == west ]]; then
    exec ip netns exec west unshare --uts sh -c "hostname west; ${*:2}"
fi
if (($$ != 1)); then
    exec unshare --net --uts --mount-proc --pid --kill-child "$0" "$@"
fi

join() {
    local link=$1 subnet=$2
    ip link add "$link" type veth peer name "$link" netns west
    ip address add "$subnet.1/24" dev "$link"
    ip link set "$link" up
    ip -netns west address add "$subnet.2/24" dev "$link"
    ip -netns west link set "$link" up
}

hostname east
mount -t tmpfs tmpfs /run
ip netns add west
ip link set lo up
ip -netns west link set lo up
join control 192.0.2
join data 198.51.100
printf '%s\n' "127.0.0.1 localhost" "192.0.2.1 east" "192.0.2.2 west" >/run/hosts
mount --bind /run/hosts /etc/hosts

self=$(realpath "$0")
export OMPI_MCA_plm_rsh_agent=$self PRTE_MCA_plm_ssh_agent=$self
export OMPI_MCA_oob_tcp_if_include=control PRTE_MCA_oob_tcp_if_include=control
export OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=data
"$@"
