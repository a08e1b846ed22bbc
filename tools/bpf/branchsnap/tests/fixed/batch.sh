#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Compile and record one of the sources in this directory as a batch.
# Usage: batch.sh PROGRAMS .../SOURCE-COMPILER-ARCH
set -euo pipefail
fixed=$(realpath "$(dirname "$0")")
programs=$(realpath "$1") directory=$2
IFS=- read -r name compiler arch <<<"${directory##*/}"

rm -rf "$directory"
mkdir -p "$directory"
cd "$directory"
trap 'echo "FAIL making the batch in $directory"' ERR

echo "$compiler $arch -O2 ring-30" >config
cp "$fixed/$name.c" shapes.c
grep -no 'case [0-9]* sys_[a-z]* [0-9]*' shapes.c |
	awk -F '[: ]' -v name="$name" '{ print $3, $4, $5, $1, 0, 0, name }' | sort -n >labels
"$fixed/../compile.sh" "$compiler" "$arch" -O2
"$programs/record" 30 >capture.new
mv capture.new capture
