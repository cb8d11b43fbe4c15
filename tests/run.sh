#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to cmake.
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../samples/setup.sh"

install_missing "${build_packages[@]}" "${test_packages[@]}"
build -DDDLB_TESTS=ON "$@"
ctest --test-dir "$build_dir" --output-on-failure --no-tests=error --parallel "$(nproc)"
cmake --build "$build_dir" --target cli_tests
