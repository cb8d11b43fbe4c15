#!/usr/bin/env bash
# The part of release.sh that builds ddlb_*.deb and ddlb-analysis_*.deb.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
DDLB_BUILD=$scratch/build
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../../samples/setup.sh"

install_missing "${build_packages[@]}"
build -DCMAKE_INSTALL_PREFIX=/usr -DDDLB_CUDA=OFF -DDDLB_UCC=OFF "${@:2}"
cpack --config "$build_dir/CPackConfig.cmake" -B "$scratch/packages"
mkdir -p "$1"
cp "$scratch"/packages/*.deb "$1"
