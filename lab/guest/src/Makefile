# SPDX-License-Identifier: GPL-2.0
# The lab's programs for the guest.  SELFTESTS is where test_progs was built.

all:
	mkdir -p out; touch out/x
