#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Check a decoder against GNU objdump over all the code of an ELF file.  With VERBOSE=1, list
# every wrong or opaque instruction.
# Usage: decoders.sh PROGRAM FILE
set -euo pipefail
program=$1 file=$2

case $(od -An -tu2 -j18 -N2 "$file" | tr -d ' ') in
62)	id=1 name=x86 objdump=(x86_64-linux-gnu-objdump -M 'intel,intel64' --insn-width=16) ;;
183)	id=2 name=arm64 objdump=(aarch64-linux-gnu-objdump) ;;
21)	id=3 name=powerpc objdump=(powerpc64le-linux-gnu-objdump -M power10 --insn-width=8) ;;
*)	echo "$file is not an ELF file for x86-64, arm64 or 64-bit Power" >&2; exit 1 ;;
esac

name=decoders-$name-$(basename "$file")
if "${objdump[@]}" -dwz "$file" | "$program" $id; then
	echo "PASS $name"
else
	echo "FAIL $name"
	exit 1
fi
