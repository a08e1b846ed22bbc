#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Build ./shapes.c into a toy kernel, ./vmlinux.  Its debug info has only relative paths.
# Usage: compile.sh gcc|clang x86|arm64|powerpc FLAG...
set -euo pipefail
compiler=$1 arch=$2
shift 2

# need PROGRAM PACKAGE
need() {
	command -v "$1" >/dev/null && return
	echo "The tests need $1: install Debian's package $2." >&2
	exit 1
}

flags=(-g -std=gnu11 -w -Werror=implicit-function-declaration -nostdinc -Iinclude -ffreestanding
       -fno-pic -fno-common -fno-strict-aliasing -fno-strict-overflow -fno-stack-protector
       -fno-delete-null-pointer-checks -fno-asynchronous-unwind-tables -fno-tree-vectorize
       "-fdebug-prefix-map=$PWD=." -static -nostdlib "-Wl,--build-id")

case $arch in
x86)
	cpu=x86_64
	flags+=(-mno-sse -mno-mmx -mno-red-zone -fcf-protection=none -mstack-protector-guard=global)
	;;
arm64)
	cpu=aarch64
	flags+=(-mgeneral-regs-only -fno-omit-frame-pointer)
	;;
powerpc)
	cpu=powerpc64le
	flags+=(-mcpu=power8 -mno-altivec -mno-vsx -mcmodel=medium)
	;;
esac
need "qemu-${cpu/powerpc/ppc}" qemu-user

if [ "$compiler" = gcc ]; then
	cc=("$cpu-linux-gnu-gcc")
	need "${cc[0]}" "gcc-${cpu/_/-}-linux-gnu"
	# If two small callees came out the same and were folded, the code of one label would not
	# be in the program at all.
	flags+=(-fno-allow-store-data-races -fconserve-stack -fno-ipa-icf-functions -no-pie)
else
	cc=("${CLANG:-clang}" "--target=$cpu-linux-gnu" -fuse-ld=lld)
	need "${cc[0]}" clang
	need ld.lld lld
	# Since version 18 it would take 64 cases, and no batch would have a jump table.
	[ "$arch" != powerpc ] || flags+=(-mllvm -ppc-min-jump-table-entries=4)
fi

cp -R "$(dirname "$0")"/kernel/. .
"${cc[@]}" "${flags[@]}" "$@" lib.c shapes.c -o vmlinux
