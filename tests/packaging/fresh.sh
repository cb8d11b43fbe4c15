#!/usr/bin/env bash
# Tries what users do, in fresh root file systems of a Debian release. Needs root and micromamba.
#
#   tests/packaging/fresh.sh bookworm|trixie [readme] [release] [container]      by default, all
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../../samples/setup.sh"
suite=${1:?name a release of Debian, such as bookworm}
steps=("${@:2}")
((${#steps[@]})) || steps=(readme release container)
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

install_missing debootstrap
debootstrap --variant=minbase "$suite" "$work/pristine" >"$work/debootstrap.log"
cp /etc/hosts "$work/pristine/etc"
git clone --quiet "$source_dir" "$work/pristine/ddlb"

# inside ROOT COMMAND: as root in /ddlb, with nothing of our environment. A ROOT is made at first use.
inside() {
  [[ -d $work/$1 ]] || cp -a "$work/pristine" "$work/$1"
  # shellcheck disable=SC2016
  unshare --mount bash -euc 'mount --bind "$1" "$1"; cd "$1"; mkdir -p old
    for folder in proc sys dev; do mount --rbind "/$folder" "$folder"; done
    pivot_root . old; umount --lazy /old; cd /ddlb
    exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 bash -euc "$2"' \
    - "$work/$1" "$2"
}

step_readme() {
  inside builder 'samples/quickstart.sh && time tests/run.sh'
}

step_release() {
  inside builder 'tests/packaging/packages.sh /release'
  "$source_dir/tests/packaging/tarball.sh" "$work/builder/release"
  inside user true
  cp -r "$work/builder/release" "$work/user"
  # shellcheck disable=SC2016
  inside user '
    tar -xf /release/*.tar.gz -C /opt; root=$(echo /opt/ddlb-*)
    PATH=$root/bin:$PATH setpriv --reuid nobody tests/packaging/main_job.sh "$root/share/doc/ddlb"
    export DEBIAN_FRONTEND=noninteractive; apt-get update -qq
    apt-get install -y -qq --no-install-recommends /release/ddlb-analysis_*.deb >/dev/null
    if command -v mpirun; then exit 1; fi
    tests/packaging/main_job.sh /usr/share/doc/ddlb
    apt-get install -y -qq --no-install-recommends /release/ddlb_*.deb python3-numpy >/dev/null
    if command -v cc; then exit 1; fi
    tests/packaging/main_job.sh /usr/share/doc/ddlb'
}

# The image would bring CUDA and NCCL. Without them, this builds the rest.
step_container() {
  inside image '
    samples/container/install.sh; tests/packaging/main_job.sh /usr/local/share/doc/ddlb
    cd /workspace; export OMPI_MCA_btl=self OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo
    python ddlb/cli/benchmark.py --primitive tp_rowwise --device cpu | grep "Benchmark Results"'
}

for step in "${steps[@]}"; do
  echo "== $suite: $step"
  "step_$step"
done
echo "== $suite passed: ${steps[*]}"
