#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Have TOOL explain batches, and grade its answers: first with the sources, and then without.
# The answers stay in each batch.  GRADE_FLAGS are options for grade/main.c.
# Usage: [PASSES="sources no-sources"] [GRADE_FLAGS=-tm] grade.sh PROGRAMS TOOL BATCH...
set -uo pipefail
programs=$1 tool=$2
shift 2

status=0
for pass in ${PASSES:-sources no-sources}; do
	kernel=bare rates=
	[ "$pass" = sources ] && kernel=. rates=-r

	# shellcheck disable=SC2016 # the inner shell expands these
	if ! printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" sh -c \
		'"$0" -r "$3/capture" -k "$3/$1" --json >"$3/$2.json" || { echo "in $3"; false; }' \
		"$tool" "$kernel" "$pass"; then
		echo "FAIL $pass: the tool explains every batch"
		status=1
		continue
	fi

	"$programs/grade" $rates ${GRADE_FLAGS:+"$GRADE_FLAGS"} "$pass" "$@" || status=1
done
exit $status
