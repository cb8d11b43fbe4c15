#!/usr/bin/env bash
# Runs COMMAND as root on h1, one of six hosts that are network and UTS namespaces. The first three
# are on one bridge and the others on a second. Each sends at 200 Mbit/s, so that the links and not
# the cores limit a transfer. Every process ends with COMMAND, which may use these to break things:
#
#   tc -netns h4 qdisc change dev data root tbf rate 50mbit burst 64kb latency 200ms
#   tc -netns fabric qdisc add dev trunk0 root tbf ...         and trunk1, between the bridges
#   ip -netns h3 neighbour replace 192.0.2.5 dev data lladdr 02:00:00:00:00:99      no way to h5
set -euo pipefail

# mpirun calls this script in place of ssh.
if [[ $1 == h[1-6] ]]; then
    exec ip netns exec "$1" unshare --uts sh -c "hostname $1; ${*:2}"
fi
if (($$ != 1)); then
    exec unshare --net --uts --mount-proc --pid --kill-child "$0" "$@"
fi

mount -t tmpfs tmpfs /run
ip netns attach h1 1
ip netns add fabric
ip -netns fabric link add trunk0 type veth peer name trunk1
for side in 0 1; do
    ip -netns fabric link add "bridge$side" up type bridge
    ip -netns fabric link set "trunk$side" master "bridge$side" up
done
echo "127.0.0.1 localhost" >/run/hosts
for number in {1..6}; do
    host=h$number
    ((number == 1)) || ip netns add "$host"
    ip -netns fabric link add "to-$host" up master "bridge$((number / 4))" type veth peer name data netns "$host"
    ip -netns "$host" address add "192.0.2.$number/24" dev data
    ip -netns "$host" link set data up
    ip -netns "$host" link set lo up
    tc -netns "$host" qdisc add dev data root tbf rate 200mbit burst 64kb latency 200ms
    echo "192.0.2.$number $host" >>/run/hosts
done
mount --bind /run/hosts /etc/hosts
hostname h1

self=$(realpath "$0")
export OMPI_MCA_plm_rsh_agent=$self PRTE_MCA_plm_ssh_agent=$self
export OMPI_MCA_plm_rsh_no_tree_spawn=1 PRTE_MCA_plm_ssh_no_tree_spawn=1 OMPI_MCA_rtc=^hwloc
export OMPI_MCA_oob_tcp_if_include=data PRTE_MCA_oob_tcp_if_include=data
export OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=data
"$@"
