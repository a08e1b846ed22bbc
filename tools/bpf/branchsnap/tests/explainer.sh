#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the explainer makes of sources and kernels that are not the right ones, of repeats,
# and of its options.
# Usage: explainer.sh PROGRAMS
# shellcheck source-path=SCRIPTDIR disable=SC2317 # check() calls the functions
. "$(dirname "$0")/lib.sh"

quoted='^ *[0-9]+ \|'

# Without this, the tests that look for no quotation and no sure answer would prove nothing.
is_sure_and_quotes() {
	explain 0 -r "$batch/capture" -k "$batch" && has out "$quoted" &&
		GRADE_FLAGS=-m PASSES=sources "$tests/grade.sh" "$programs" branchsnap "$batch"
}

# distrusts SED_ADDRESS CASE...: add three lines there, and explain each case by itself.
distrusts() {
	local case

	rm -rf changed && cp -R "$batch" changed &&
		sed -i "$1"'a\\t/*\n\t * Three more lines.\n\t */' changed/shapes.c &&
		! cmp -s {"$batch",changed}/shapes.c || return

	for case in "${@:2}"; do
		edit only "$case" <"$batch/capture" >one &&
			explain 0 -r one -k changed && lacks out "$quoted" &&
			lacks out '^ *decided in' &&
			explain 0 -r one -k changed --source && lacks out 'obj->' &&
			explain 0 -r one -k changed --json && mv out changed/one.json &&
			grep "^$case " "$batch/labels" >changed/labels &&
			grade one changed | tee grades && has grades ' 0.0% sure' || return
	done
}

takes_no_vmlinux() {
	edit "$1" <"$batch/capture" >edited && explain 0 -r edited -k "$batch" --json &&
		has out '"reason":' && lacks out '"line":'
}

# The first two cases fail at one line, but only the first is below walk_path().
keeps_chains_apart() {
	explain 0 -r "$batch/capture" -k "$batch" open && lacks out '2 times' &&
		[ "$(grep -c 'open() = -EACCES' out)" = 2 ]
}

counts_repeats() {
	edit only 4 <"$batch/capture" | edit repeat 100000 >edited &&
		explain 0 -r edited -k "$batch" && has out '\<100000 times' &&
		[ "$(grep -c 'resize() = -E2BIG' out)" = 1 ]
}

# refuses REGEX ARGUMENT...
refuses() {
	explain 125 "${@:2}" && has err "$1"
}

knows_aliases() {
	explain 0 -e EWOULDBLOCK -e ENOTSUP -e ENOTSUPP --version && has out '^branchsnap [0-9]'
}

# selects NUMBER ARGUMENT...: that many of the four records are left.
selects() {
	explain 0 -r "$batch/capture" -k "$batch" --json "${@:2}" && [ "$(wc -l <out)" = "$1" ]
}

names_results() {
	local result='"result":-7,"errno":"E2BIG"'

	edit snapshots <"$batch/capture" >edited &&
		explain 0 -r edited -k "$batch" --json -e E2BIG &&
		has out '^\{"function":"[a-z_]*resize",.*'"$result"',"branches":\[\{"from":'
}

# leads NUMBER: the first answer is that failure, whose arguments stay text.
leads() {
	edit facts "$1" <"$batch/capture" >edited && explain 0 -r edited -k "$batch" &&
		head -n 1 out | grep -F "($1, "'"/a\"\x1b[2J\x0a\xff\\") = -E' &&
		explain 0 -r edited -k "$batch" --json &&
		grep -F '{"name":"filename","value":"/a\"\u001b[2J\u000a\u00ff\\"}' out &&
		has out '"time":"2001-09-09T01:46:40.123456Z","kernel":"'
}

admits_ignorance() {
	edit facts 0 <"$batch/capture" >edited && explain 0 -r edited -k "$batch" -o answers &&
		[ ! -s out ] && head -n 1 answers | grep 'status 3, and nothing' &&
		lacks answers '^  decided in'
}

names_first_chance() {
	local batch=$programs/fixed/chances-gcc-x86

	explain 0 -r "$batch/capture" -k "$batch" &&
		grep -A1 '^  because of may_give' out | grep -F 'if (obj->owner)' &&
		grep -A1 '^  because of may_take' out | grep -F 'obj->heir'
}

for compiler in clang gcc; do
	batch=$programs/fixed/ordinary-$compiler-x86
	check "$compiler: the right source is quoted" is_sure_and_quotes
	check "$compiler: a source with more lines at its top is not trusted" distrusts 1 1 3 4
	check "$compiler: nor is one with more lines in the function" \
		distrusts '/^\tlock_object/' 4
done

check "a kernel without a build ID takes no vmlinux" takes_no_vmlinux no-id
check "a kernel with another build ID takes no vmlinux" takes_no_vmlinux other-id
check "failures with one check but different chains are not folded" keeps_chains_apart
check "a last chance with two terms has the test before it" names_first_chance
check "100,000 repeats are counted" counts_repeats
check "a function's record has its result and its branches" names_results
check "the failure that was fatal leads, though it is the oldest" leads 1
check "or is in the middle" leads 3
check "if none was, none leads" admits_ignorance

check "--errno takes a name" selects 2 -e EACCES
check "--errno takes a number" selects 1 -e 7
check "--errno takes aliases and the kernel's own names" knows_aliases
check "a name and --errno must both match" selects 1 resize -e EPERM
check "--count stops the output" selects 3 -n 3
check "an unknown errno is refused" refuses "'EWHAT' is not an errno" -e EWHAT do_mmap
check "an unknown branch type is refused" refuses "'up' is not a branch type" -j any,up do_mmap
check "so is an output over the capture" refuses 'overwrite the capture' -r edited -o ./edited
check "so is a command line with nothing to trace" refuses 'give a command after --'
