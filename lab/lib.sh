# shellcheck shell=bash
# Sourced by the lab's scripts.
set -euo pipefail
shopt -s inherit_errexit

# shellcheck disable=SC2034 # for the scripts that source this
repo=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

die() {
	printf '%s\n' "$@" >&2
	exit 1
}

# Only bash expands the tilde in "make NAME=~/path", and only without quotes.
expand_tilde() {
	case $1 in
	\~ | \~/*) printf '%s\n' "$HOME${1:1}" ;;
	*) printf '%s\n' "$1" ;;
	esac
}

# logged LOG WHAT COMMAND...: say WHAT, and show the end of the log only on failure.
logged() {
	local log=$1 what=$2
	shift 2

	echo "  $what" >&2
	mkdir -p "$(dirname "$log")"
	"$@" >"$log" 2>&1 && return
	tail -n 30 "$log" >&2
	die "Failed: $what" "The whole log is $log"
}

# result NAME COMMAND...: run it as a test, for lab/test/verdict.
result() {
	local name=$1
	shift

	if ("$@") 2>&1; then
		echo "PASS $name"
	else
		echo "FAIL $name"
	fi
}

# Show the input's lines that grep ARG... finds, and fail if there is one.
silent() {
	! grep "$@" || return 1
}

# The architecture of a CPU, which is also the name of its patched kernel.
arch_of() {
	case $1 in
	power*) echo ppc64le ;;
	brbe*) echo arm64 ;;
	*) echo x86 ;;
	esac
}

# Set kbuild (make arguments), cross (tool prefix) and image for a kernel's name.
# shellcheck disable=SC2034
select_kernel() {
	case $1 in
	x86*)
		cross=
		kbuild=(ARCH=x86)
		[[ $1 != *-clang ]] || kbuild+=(LLVM=1)
		image=arch/x86/boot/bzImage
		;;
	ppc64le*)
		cross=powerpc64le-linux-gnu-
		# GNU objdump takes minutes over the ftrace stubs of every link.
		kbuild=(ARCH=powerpc "CROSS_COMPILE=$cross" OBJDUMP=llvm-objdump)
		image=vmlinux
		;;
	arm64*)
		cross=aarch64-linux-gnu-
		kbuild=(ARCH=arm64 "CROSS_COMPILE=$cross")
		image=arch/arm64/boot/Image
		;;
	esac
}
