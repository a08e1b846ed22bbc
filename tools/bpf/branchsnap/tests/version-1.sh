#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Captures of format version 1 still give their answers, with no vmlinux or source at hand.
# freeze.sh has made them.
# Usage: version-1.sh PROGRAMS
# shellcheck source-path=SCRIPTDIR disable=SC2317 # check() calls the functions
. "$(dirname "$0")/lib.sh"

gives_answers() {
	version_1 "$1" >capture && explain 0 -r capture --json &&
		lasting_answers <out | diff "$tests/version-1/$1.json" - &&
		explain 0 -r capture -e E2BIG && has out '57 . +if \(pos > obj->limit\)'
}

for arch in x86 arm64 powerpc; do
	check "a capture of version 1 from $arch gives its answers" gives_answers $arch
done
