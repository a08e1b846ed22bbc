# shellcheck shell=bash
# Sourced by the scripts that move the series between the repository and a kernel tree.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Git sets these for its hooks and for "rebase --exec", and they name another repository.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY

# shellcheck disable=SC2034
tree=$repo/build/linux
# In a stored patch, this line stands for the repository's MAINTAINERS file.
# shellcheck disable=SC2034
entry_marker='@MAINTAINERS@'

# Each patch as SERIES/FILE, in the order in which they apply.
patch_names() {
	grep -v '^\(#\|$\)' "$repo/patches/series" || true
}

series_names() {
	patch_names | cut -d/ -f1 | uniq
}

# How many patches there are up to the end of a series.
count_until() {
	series_names | grep -xF -- "$1" >/dev/null ||
		die "There is no series '$1'. Choose from: $(series_names | xargs)"
	patch_names | awk -F/ -v series="$1" '$1 == series { n = NR } END { print n }'
}

# What the Adds: lines of stored patches name.  A directory ends in a slash.
adds_lines() {
	awk 'FNR == 1 { part = 0 } /^---$/ || /^diff / { part++ }
	     part == 1 && sub(/^Adds: /, "")' "$@" </dev/null
}

# The files of ours that stored patches bring into the kernel, by their paths there.
added_by() {
	local path

	for path in $(adds_lines "$@"); do
		if [[ $path == */ && -d $repo/$path ]]; then
			env -C "$repo" find "$path" -name '.*' -prune -o -type f \
				! -name '*[~#]' ! -name '*.orig' ! -name '*.rej' -print | LC_ALL=C sort
		else
			echo "$path"
		fi
	done
}

our_files() {
	local names

	mapfile -t names < <(patch_names)
	added_by "${names[@]/#/"$repo"/patches/}"
}

# Where the repository keeps a file of ours.
home_of() {
	case $1 in
	kernel/events/Kconfig) echo Kconfig ;;
	*) echo "$1" ;;
	esac
}

# Changes whenever the series, as the repository holds it, does.
fingerprint() {
	local file

	{
		echo patches/series MAINTAINERS
		patch_names | sed 's,^,patches/,'
		for file in $(our_files); do
			home_of "$file"
		done
	} | (cd "$repo" && xargs sha256sum) | sha256sum
}

# number_of N TOTAL: as in a subject's "03/12".
number_of() {
	printf '%0*d/%d\n' ${#2} "$1" "$2"
}

# mail_head TAG: make a mail of the input, as far as its "---", with [TAG] in the subject.
mail_head() {
	echo "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001"
	echo "Date: $(date -R)"
	echo "MIME-Version: 1.0"
	echo "Content-Type: text/plain; charset=UTF-8"
	sed -e "1,/^\$/s,^Subject: ,&[$1] ," -e '/^---$/q'
}

# Run git without the user's settings for diffs, hooks and signing.
plain_git() {
	GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git "$@"
}

# Inside some repository, "git apply" would take paths from its top, and skip them in silence.
git_outside() {
	plain_git --git-dir=/nonexistent "$@"
}

# undo_git_am DIR COMMIT [RESET-OPTION]: in a session of its own, out of a second Ctrl-C's reach.
undo_git_am() {
	rm -rf "$(git -C "$1" rev-parse --path-format=absolute --git-path rebase-apply)"
	setsid -w git -C "$1" reset -q "${@:3}" "$2" --
}

# Remember that the work tree and the repository hold the same series.
mark_in_step() {
	git -C "$tree" update-ref refs/branchsnap/saved HEAD
	fingerprint >"$tree/.git/branchsnap-fingerprint"
}

# require_committed DIR: refuse a git tree that is in the middle of something.
require_committed() {
	local state

	for state in rebase-apply rebase-merge MERGE_HEAD CHERRY_PICK_HEAD; do
		[[ ! -e $(git -C "$1" rev-parse --path-format=absolute --git-path $state) ]] ||
			die "$1 is in the middle of a git operation: finish or abort it first."
	done
	[[ -z $(git -C "$1" status --porcelain "${@:2}") ]] ||
		die "$1 has changes that are not committed: commit or stash them first."
}

tool_version() {
	sed -n 's/^#define VERSION\s*"\(.*\)"/\1/p' "$repo/tools/bpf/branchsnap/base/base.h"
}
