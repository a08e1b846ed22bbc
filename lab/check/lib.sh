# shellcheck shell=bash
# Sourced by the parts of "make check-series".
. "$(dirname "${BASH_SOURCE[0]}")/../series/lib.sh"
cd "$repo" || exit

# shellcheck disable=SC2034
mails=(build/series/*.patch)

# The kernel's C files that some mails touch.
sources_of() {
	sed -n 's,^+++ b/\(\(arch\|drivers\|kernel\)/.*\.c\)$,\1,p' "$@" | sort -u
}
