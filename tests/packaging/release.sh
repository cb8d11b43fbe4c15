#!/usr/bin/env bash
# Builds the Debian packages for this release of Debian, and the tarball, into DIR. Further
# arguments go to CMake for the packages, which have CUDA only with -DDDLB_CUDA=ON.
#
#   tests/packaging/release.sh DIR [CMAKE_OPTION]...
set -euo pipefail
(($#)) || {
  echo "usage: $0 DIR [CMAKE_OPTION]..." >&2
  exit 2
}
"$(dirname "$0")/packages.sh" "$@"
"$(dirname "$0")/tarball.sh" "$1"
ls "$1"
