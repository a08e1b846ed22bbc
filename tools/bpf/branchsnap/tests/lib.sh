# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Sourced by the test scripts, whose first argument is the directory of check.mk's products.
# Each script works in a fresh directory below that, which stays for a look after a failure.
set -uo pipefail

# The tests must not ask a server for debug info.
unset DEBUGINFOD_URLS

tests=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
programs=$(realpath "$1")
work=$programs/work/$(basename "$0" .sh)
rm -rf "$work" && mkdir -p "$work" && cd "$work" || exit
PATH=$programs:$PATH

failed=0
trap '[ "$failed" = 0 ] || exit 1' EXIT

# check NAME COMMAND...: the test passes if COMMAND succeeds, and else shows what that printed.
check() {
	if "${@:2}" >log 2>&1; then
		echo "PASS $1"
	else
		echo "FAIL $1"
		head -n 60 log | cut -c -300 | sed 's/^/    /'
		failed=1
	fi
}

# explain STATUS ARGUMENT...: run the tool into the files "out" and "err", and expect STATUS.
explain() {
	local status=0

	branchsnap "${@:2}" >out 2>err || status=$?
	[ "$status" = "$1" ] && return
	echo "branchsnap ${*:2}: status $status, not $1"
	cat err
	return 1
}

# has FILE REGEX, and lacks FILE REGEX
has() {
	grep -Eq -- "$2" "$1" || { echo "no \"$2\" in:"; cat "$1"; false; }
}

lacks() {
	! grep -E -- "$2" "$1"
}

# Print the committed capture of format version 1 for the instruction set $1.
version_1() {
	base64 -d "$tests/version-1/$1.base64" | gunzip
}

# Filter JSON down to what a later tool must still say: not its wording, nor which branches it
# picks as a proof.  Long lines are broken, as mail has a limit on their length.
lasting_answers() {
	sed -E 's/,"notes":\[.*\]\}$/}/; /"syscall":/s/,"branches":\[.*\]\}$/}/
		s/"reason":"([^"\\]|\\.)*"/"reason":"..."/; s/,("[a-z_]*":[[{]|\{)/,\n \1/g'
}
