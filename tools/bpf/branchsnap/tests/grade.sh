#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Have TOOL explain batches, and grade its answers, which stay in each batch as PASS.json.
# No pass may have an answer that is sure and wrong.
#
#	sources		the rates of sure and of right answers must be met too
#	no-sources	the tool finds vmlinux, but no source file
#	misleading	the rate of right answers must be met
#	calls-only	the recorder had another user's filter
#	no-recorder	there was none; with -again, a second run has had kprobes on forks
#	flat		the same, and no return was probed
#	any other	as "sources", but at any rates; with -flat or -no-recorder, of that capture
#
# GRADE_FLAGS are options for grade/main.c.
# Usage: [PASSES="sources no-sources"] [GRADE_FLAGS=-tm] grade.sh PROGRAMS TOOL BATCH...
set -uo pipefail
unset DEBUGINFOD_URLS
programs=$1 tool=$2
shift 2

status=0
for pass in ${PASSES:-sources no-sources}; do
	capture=capture kernel=. flags=()
	case $pass in
	sources) flags=(-s 80 -r 98) ;;
	no-sources) kernel=bare ;;
	misleading) flags=(-r 90) ;;
	calls-only) capture=$pass.capture ;;
	no-recorder | flat) capture=$pass.capture flags=(-r 95) ;;
	*-flat) capture=flat.capture ;;
	*-no-recorder) capture=no-recorder.capture ;;
	*-again) capture=$pass.capture flags=(-s 75 -r 98) ;;
	esac

	# shellcheck disable=SC2016 # the inner shell expands these
	if ! printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" sh -c \
		'"$0" -r "$4/$1" -k "$4/$2" --json >"$4/$3.json" || { echo "in $4"; false; }' \
		"$tool" "$capture" "$kernel" "$pass"; then
		echo "FAIL $pass: the tool explains every batch"
		status=1
		continue
	fi

	"$programs/grade" "${flags[@]}" ${GRADE_FLAGS:+"$GRADE_FLAGS"} "$pass" "$@" || status=1
done
exit $status
