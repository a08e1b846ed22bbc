# shellcheck shell=bash
# Sourced, in the toolchain root, by the scripts that build and pack the guest of the kernel named $1.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
select_kernel "$1"
dir=/cache/kernels/$1
out=$repo/build/$1
make=(make -j"$(nproc)" "${kbuild[@]}" BPFTOOL=/usr/sbin/bpftool PKG_CONFIG=pkgconf)

if [[ $cross ]]; then
	root=/cache/${1%%-*}-root
	export PKG_CONFIG_LIBDIR=$root/lib/pkgconfig
	export LDFLAGS="-L$root/lib -Wl,-rpath-link,$root/lib"
	make+=("EXTRA_CFLAGS=-I$root/include" "EXTRA_LDFLAGS=-L$root/lib")
fi

# archive NAME: turn the current directory into the guest's NAME.cpio, and move to an empty one.
archive() {
	chmod 755 .
	find . | cpio --quiet -o -H newc -R 0:0 >"$out/$1.new"
	mv "$out/$1.new" "$out/$1.cpio"
	cd "$(mktemp -d)" || exit
}

# Put what every guest has in the current directory.
add_scripts() {
	mkdir -p bin dev mnt out proc sys usr/bin selftests
	mkdir -m 1777 tmp
	cp "$repo"/lab/guest/bin/* usr/bin
	cp -r "$repo/lab/cases" .
	# These scripts run on every architecture, so on Debian too they get busybox's programs.
	# shellcheck disable=SC2016 # for env
	[[ $cross ]] || sed -i '1s,^#!/bin/sh$,#!/usr/bin/env -S PATH=/opt/busybox:${PATH} sh,' usr/bin/*
}

# build_test_progs COPY PATTERN...: run the real Makefile in a copy of selftests/bpf that
# has only these of its tests and programs.  The current directory is selftests/.
build_test_progs() {
	local copy=$1 file modules=bpf_testmod.ko
	shift

	rsync -a "${@/#/--include=/}" --exclude='/prog*/*.c' bpf/ "$copy"
	for file in "$copy"/prog*/*.c; do
		[[ -e bpf/${file#*/} ]] || rm "$file"
	done
	[[ ! -e bpf/test_kmods/bpf_test_branches.c ]] || modules+=' bpf_test_branches.ko'

	# kbuild does not notice when the kernel's version magic changes.
	[[ $copy/bpf_testmod.ko -nt $dir/linux/include/config/auto.conf ]] ||
		rm -f "$copy"/test_kmods/{.module-common.o,*.ko}

	# The Makefile does not notice changes to the headers that programs share with modules.
	for file in "$copy"/test_kmods/*.h; do
		find "$copy" -maxdepth 1 -name '*.bpf.o' ! -newer "$file" -delete
	done

	# shellcheck disable=SC2016 # for make to expand
	"${make[@]}" -C "$copy" SKIP_LLVM=1 SKIP_DOCS=1 LSKELS= LSKELS_EXTRA= LSKELS_SIGNED= \
		LINKED_SKELS= LIBARENA_SKEL= TRUNNER_BPFTOOL= TEST_KMODS="$modules" \
		MODULES="$modules" TRUNNER_EXTRA_FILES='$(TEST_KMOD_TARGETS)' test_progs
}
