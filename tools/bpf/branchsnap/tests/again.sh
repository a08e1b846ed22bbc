#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the explainer makes of a command's later runs, and what it says without them.
# Usage: again.sh PROGRAMS
# shellcheck source-path=SCRIPTDIR disable=SC2317 # check() calls the functions
. "$(dirname "$0")/lib.sh"

batch=$programs/fixed/alike-gcc-x86
once=$batch/no-recorder.capture twice=$batch/no-recorder-again.capture

lists_all() {
	explain 0 -r "$once" -k "$batch" -n 1 && lacks out '^  decided in' &&
		[ "$(grep -c '^  or else in ' out)" = 4 ] && [ "$(grep -c '|  if (' out)" = 5 ] &&
		explain 0 -r "$once" -k "$batch" -n 1 --json &&
		has out '"more_candidates":2,"other_candidates":\[\{"function":"sys_open"'
}

# The capture's command line has a quote and an escape character.
ends_with_command() {
	explain 0 -r "$once" -k "$batch" -n 1 && grep . out | tail -n 1 >line &&
		bash -c "branchsnap() { printf '%s\n' \"\$@\"; }; $(<line)" |
		cmp - <(printf '%s\n' --again -- toy "it's" $'\033')
}

# Their first answers are the same, so only their order tells their twins apart.
settles_each() {
	explain 0 -r "$twice" -k "$batch" --json && mv out "$batch/again.json" &&
		grade -s 100 again "$batch" &&
		[ "$(grep -c 'as seen in a second run' "$batch/again.json")" = 3 ]
}

# keeps_first CASE...: the second run has lost these.
keeps_first() {
	cp "$twice" edited
	for case; do
		edit drop-last "$case" <edited >next && mv next edited || return
	done
	explain 0 -r edited -k "$batch" --json -n 1 && has out '"more_candidates":2' &&
		has out 'the second run did not fail in this way'
}

# asks STEP COUNT: with an argument that differs by STEP between the runs, COUNT are settled.
asks() {
	edit arguments "$1" <"$twice" >edited && explain 0 -r edited -k "$batch" --json &&
		[ "$(grep -c 'as seen in a second run' out)" = "$2" ]
}

# Nothing shows that the callee has returned NULL.
follows_stored_errno() {
	explain 0 -r "$batch/flat.capture" -k "$batch" accept &&
		has out 'most likely decided in take_child'
}

check "an unsettled answer lists all its checks" lists_all
check "and ends with the command that would settle it" ends_with_command
check "a second run settles each of three failures" settles_each
check "one without the failure leaves the first answer" keeps_first 1 2 3
check "so does one with fewer, of which any could be its twin" keeps_first 2 3
check "the same argument makes a twin" asks 0 3
check "another one does not" asks 4096 0
check "without returns, a callee may still have stored the errno" follows_stored_errno
