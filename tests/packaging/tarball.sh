#!/usr/bin/env bash
# The part of release.sh that builds the analysis programs with their libraries, against the glibc
# of RHEL 8. It needs micromamba.
set -euo pipefail
oldest_glibc=2.28
source_dir=$(realpath "$(dirname "$0")/../..")
tools=${XDG_CACHE_HOME:-$HOME/.cache}/ddlb/tarball
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

command -v micromamba >/dev/null || {
  echo "The tarball is built with conda-forge's compiler and libraries; install micromamba." >&2
  exit 2
}
[[ -d $tools/include/yajl ]] || CONDA_OVERRIDE_GLIBC=$oldest_glibc micromamba create --yes --quiet \
  --channel conda-forge --prefix "$tools" "sysroot_linux-$(uname -m | sed s/x86_//)=$oldest_glibc" \
  c-compiler cmake make pkg-config patchelf glib expat zlib jansson yajl 'hdf5=1.14=nompi*' libharu \
  font-ttf-dejavu-sans-mono

inside() {
  micromamba run --prefix "$tools" "$@"
}

inside cmake -S "$source_dir" -B "$scratch/build" --preset analysis -DCMAKE_PREFIX_PATH="$tools" \
  -DCMAKE_RULE_MESSAGES=OFF
inside cmake --build "$scratch/build" --parallel "$(nproc)"
name=ddlb-analysis-$("$scratch/build/bin/ddlb-store" --version | cut -d' ' -f2)-linux-$(uname -m)
root=$scratch/$name
inside cmake --install "$scratch/build" --prefix "$root" --strip >/dev/null

mkdir "$root/lib"
mapfile -t libraries < <(ldd "$root"/bin/* | awk '$3 ~ /^\// { print $3 }' | grep -F "$tools" | sort -u)
cp "${libraries[@]}" "$root/lib"
# shellcheck disable=SC2016
inside patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$root"/bin/* "$root"/lib/*
strip --strip-unneeded "$root"/lib/lib{stdc++,gcc_s}.so.*

for library in "${libraries[@]}" DejaVuSans.ttf; do
  record=$(grep -lF "/$(basename "$library")\"" "$tools"/conda-meta/*.json | head -n 1)
  package=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",*$/\1/p' "$record")
  licences=$root/share/doc/ddlb/licences/$(basename "$record" .json)
  mkdir -p "$licences"
  cp -r "$package"/info/about.json "$licences"
  [[ ! -d $package/info/licenses ]] || cp -r "$package"/info/licenses/. "$licences"
done

needed=$(objdump -T "$root"/bin/* "$root"/lib/* | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -V | tail -n 1)
[[ $(printf '%s\n' "$needed" $oldest_glibc | sort -V | tail -n 1) == "$oldest_glibc" ]] || {
  echo "The tarball needs glibc $needed." >&2
  exit 1
}
mkdir -p "$1"
tar --create --gzip --owner 0 --group 0 --file "$1/$name.tar.gz" --directory "$scratch" "$name"
echo "$name.tar.gz needs glibc $needed"
