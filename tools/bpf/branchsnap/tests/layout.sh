#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The analysis is pure, and the arrows between the directories point one way.
# Usage: layout.sh PROGRAMS OBJECT...
# shellcheck source-path=SCRIPTDIR disable=SC2317 # check() calls the functions
. "$(dirname "$0")/lib.sh"

# All that the analysis may use of the C library.  errx() is for must(), when memory runs out.
pure='(mem|str)[a-z_]*|(m|c|re)alloc|reallocarray|free|qsort(_r)?|bsearch|l*abs|errx'
pure+='|t(search|find|delete|destroy|walk(_r)?)|v?snprintf|__ctype_[a-z_]*'
pure+='|is(al[a-z]*|x?digit|lower|upper|print|space)|fnmatch'
pure+='|__(mem|str|v?snprintf)[a-z]*_chk|__stack_chk_[a-z]*|__(popcount|c[lt]z|ffs)di2'
pure+='|__isoc[0-9]*_strto[a-z]*|sigabbrev_np|_GLOBAL_OFFSET_TABLE_|\.TOC\.'

# Link infer/ with just those other objects that it needs, so that they are held to its rules.
link_analysis() {
	local object own=() others=()

	for object; do
		if [[ $object = */infer/*.o ]]; then own+=("$object"); else others+=("$object"); fi
	done
	ar qcs others.a "${others[@]}" && ld -r "${own[@]}" others.a -o analysis.o &&
		nm --format=sysv analysis.o >symbols && nm -uj analysis.o >undefined
}

has_no_writable_data() {
	[ -s symbols ] && ! grep -E '\|(\.[st]?(data|bss)|\*COM\*)' symbols | grep -Fv .data.rel.ro
}

does_no_io() {
	[ -s undefined ] && ! grep -Evx "$pure" undefined
}

arrows_point_one_way() (
	local directory allowed='' status=0

	cd "$tests/.." || return
	sed -n 's|^ \*\t\([a-z]*\)/\t.*|\1|p' base/base.h >"$work/order"
	printf '%s\n' */*.[ch] | cut -d / -f 1 | grep -vx tests | sort -u |
		diff - <(sort "$work/order") || return

	while read -r directory; do
		[ "$directory" = cli ] && allowed+='capture|'
		grep -E '^#\s*include\s*"[^"]*/' "$directory"/*.[ch] |
			grep -Ev "\"($allowed$directory)/[^/]*\"" && status=1
		[ "$directory" = capture ] || allowed+="$directory|"
	done <"$work/order"
	return $status
)

link_analysis "${@:2}"
check "the analysis has no writable data" has_no_writable_data
check "the analysis does no I/O" does_no_io
check "each directory includes only those above it" arrows_point_one_way
