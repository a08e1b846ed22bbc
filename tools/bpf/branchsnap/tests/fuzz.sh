#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Fuzz the reader and all that follows it.
# Usage: fuzz.sh PROGRAMS SEED RUNS GENERATED_BATCH...
# shellcheck source-path=SCRIPTDIR disable=SC2317 # check() calls the functions
. "$(dirname "$0")/lib.sh"

kernel=$programs/fixed/ordinary-gcc-x86

make_originals() {
	local arch batch case end

	for arch in x86 arm64 powerpc; do
		version_1 $arch >"original-$arch" || return
	done

	# These two have no debug info yet, so they reach the code that looks for it.
	cp "$kernel/capture" original-bare &&
		edit snapshots <original-bare >original-snapshots || return

	for end in 1 3 4 5 6; do
		edit facts 1 <original-x86 | edit log-ends $end >"original-end-$end" || return
	done

	# These have forks, and two runs.
	batch=$programs/fixed/alike-gcc-x86
	embed "$batch" original-again <"$batch/no-recorder-again.capture" >/dev/null &&
		embed "$batch" original-flat <"$batch/flat-again.capture" >/dev/null || return

	# Generated functions have the shapes that the few fixed ones lack.
	for batch; do
		case=$(awk '{ print length($7), $1 }' "$batch/labels" | sort -n | tail -n 1)
		edit only "${case#* }" <"$batch/capture" |
			embed "$batch" "original-${batch##*/}" >/dev/null || return
	done
}

fuzz_all() {
	make_originals "${@:3}" && fuzz "$1" "$2" "$kernel" original-* && return
	echo "in $work"
	return 1
}

check "$3 changed captures cause no crash, leak or hang" fuzz_all "${@:2}"
