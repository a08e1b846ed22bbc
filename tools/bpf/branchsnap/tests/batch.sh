#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Generate, compile and record one BATCH of system calls, in a directory of its own.  Its
# number chooses how: any 18 in a row have each compiler for each instruction set three times,
# twice at -O2 and once at -O1 or -Os.
# Usage: batch.sh PROGRAMS DIRECTORY SEED NUMBER NR_SYSCALLS
set -euo pipefail
tests=$(realpath "$(dirname "$0")")
programs=$(realpath "$1") directory=$2 seed=$3 n=$4 size=$5

arches=(x86 arm64 powerpc) compilers=(gcc clang) levels=(-Os -O1) rings=(13 30 62)
arch=${arches[n % 3]}
compiler=${compilers[n / 3 % 2]}
ring=${rings[(n + n / 6 + n / 18) % 3]}
flags=(-O2)
((n / 6 % 3 < 2)) || flags=("${levels[(n + n / 18) % 2]}")
((n % 5 > 1)) || flags+=(-fstack-protector-strong)

rm -rf "$directory"
mkdir -p "$directory/bare"
cd "$directory"
trap 'echo "FAIL making the batch in $directory"' ERR

echo "$compiler $arch ${flags[0]} ring-$ring" >config
"$programs/generate" "$seed" "$n" "$size"
"$tests/compile.sh" "$compiler" "$arch" "${flags[@]}"
ln vmlinux bare/vmlinux
"$programs/record" "$ring" >capture.new
mv capture.new capture
