#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Make the captures that stay as the test of the current version of the format.  Once a version
# is released, its captures are never made again.  They are text, so that a patch can carry them.
# Usage: freeze.sh PROGRAMS
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
set -e

frozen=$tests/version-$(awk '$2 == "CAPTURE_VERSION" { print $3 }' "$tests/../format/format.h")
mkdir -p "$frozen"

for arch in x86 arm64 powerpc; do
	batch=$programs/fixed/ordinary-gcc-$arch
	# The answers that are kept must be the right ones.
	PASSES=sources "$tests/grade.sh" "$programs" branchsnap "$batch"

	edit mixed <"$batch/capture" | embed "$batch" capture |
		lasting_answers >"$frozen/$arch.json"
	gzip -9n <capture | base64 >"$frozen/$arch.base64"
done
