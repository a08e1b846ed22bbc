#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Captures as files: written, moved, cut short and damaged.
# Usage: reader.sh PROGRAMS GENERATED_BATCH
# shellcheck source-path=SCRIPTDIR disable=SC2317 # check() calls the functions
. "$(dirname "$0")/lib.sh"

batch=$programs/fixed/ordinary-gcc-x86

is_private() {
	(umask 0 && embed "$batch" private <"$batch/capture") &&
		[ "$(stat -c %a private)" = 600 ]
}

# same_elsewhere BATCH OPTION
same_elsewhere() {
	rm -f embedded
	embed "$1" embedded <"$1/capture" >/dev/null &&
		explain 0 -r "$1/capture" -k "$1" "$2" && mv out expected &&
		explain 0 -r embedded "$2" && diff expected out
}

cut_at() {
	local records

	records=$(awk -v size="$1" '$1 <= size' record-ends | wc -l)
	head -c "$1" whole >short
	explain 0 -r short --json && has err 'cut short' &&
		head -n "$records" whole.json | diff - out
}

survives_cuts() {
	local size length

	size=$(stat -c %s whole)
	edit ends <whole >record-ends && explain 0 -r whole --json && lacks err 'cut short' &&
		mv out whole.json && [ "$(wc -l <record-ends)" = "$(wc -l <whole.json)" ] || return

	for length in 12 16 17 32 $(seq 100 $((size / 12)) $((size - 1))) $((size - 1)) \
		$(awk '{ print $1 - 1, $1 } NR == 1 { print $1 + 1, $1 + 16 }' record-ends); do
		cut_at "$length" || { echo "after a cut to $length bytes"; return 1; }
	done
}

# refuses REGEX COMMAND...: COMMAND makes a bad file of the whole capture.
refuses() {
	"${@:2}" <whole >bad && explain 125 -r bad --json && has err "$1"
}

refuses_damage() {
	local size offset

	# The file's checksum, each field of a chunk's head, and then anywhere.
	size=$(stat -c %s whole)
	for offset in 12 16 20 22 24 28 $(seq 32 $((size / 8)) $((size - 1))) $((size - 1)); do
		refuses damaged edit flip "$offset" || { echo "at offset $offset"; return 1; }
	done
}

version_1 x86 >whole

check "a new capture has mode 0600" is_private
touch private && chmod 644 private
check "so has one that replaces a public file" is_private
check "--read refuses --write" explain 125 -r whole -w copy
check "a capture gives the same text without vmlinux" same_elsewhere "$batch" --source
check "a capture gives the same JSON without vmlinux" same_elsewhere "$2" --json
check "a capture that is cut short gives its whole records" survives_cuts
check "a damaged capture is refused" refuses_damage
check "a chunk just over the limit is refused" refuses 'large' edit oversized $((64 << 20 | 1))
check "a chunk of 4 GB is refused" refuses 'large' edit oversized $((0xffffffff))
check "a later version is refused" refuses 'later|newer' edit later
check "an empty file is refused" refuses 'not a .*capture' true
check "a foreign file is refused" refuses 'not a .*capture' cat "$batch/vmlinux"
check "a byte after the end is refused" refuses 'damaged|after' cat - <(echo)
check "a capture after the end is refused" refuses 'damaged|after' cat - whole
check "a missing file is refused" explain 125 -r missing
