#!/bin/sh
# Fuzzes under the address and undefined-behaviour sanitizers. Needs Clang and its libFuzzer.
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]    By default, ten minutes for each target.
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$source/build-fuzz
seconds=${1:-600}
[ $# -eq 0 ] || shift
if [ $# -eq 0 ]; then
    for corpus in "$source"/tests/fuzz/corpus/*; do
        set -- "$@" "$(basename "$corpus")"
    done
fi

cmake -S "$source" -B "$build" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=RelWithDebInfo \
    -DCMAKE_CXX_COMPILER=clang++ -DDDLB_CUDA=OFF -DDDLB_UCC=OFF \
    -DDDLB_TESTS=ON -DDDLB_SANITIZE=ON -DDDLB_FUZZ=ON >/dev/null
cmake --build "$build" --target fuzzers >/dev/null

for target in "$@"; do
    mkdir -p "$build/found/$target"
    log=$build/found/$target.log
    G_SLICE=always-malloc "$build/tests/bin/fuzz_$target" -max_total_time="$seconds" -timeout=60 \
        -max_len=8192 -artifact_prefix="$build/found/$target-" \
        "$build/found/$target" "$source/tests/fuzz/corpus/$target" 2>"$log" ||
        { tail -n 60 "$log" && exit 1; }
    echo "$target: $(tail -n 1 "$log")"
done
