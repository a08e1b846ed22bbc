#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Run the tests of the branch recorder on this machine, and print a report.
# The tests take CPU 1 offline for a moment, and change perf_event_paranoid and
# put it back.  Stop other users of the recorder first.

cd "$(dirname "$0")" || exit

if [ "$(id -u)" != 0 ]; then
	echo "The tests load a module and BPF programs: run this as root." >&2
	exit 1
fi

if [ ! -x test_progs ] || [ ! -e bpf_test_branches.ko ]; then
	make -j"$(nproc)" test_progs >&2 || exit
fi

echo "== Machine"
uname -rm
grep -E '^(model name|cpu[[:space:]]+:|CPU (implementer|part))' /proc/cpuinfo | sort -u
grep -o -m1 -w hypervisor /proc/cpuinfo
grep -s . /sys/bus/event_source/devices/*/caps/branches
grep -o 'mitigations=[^ ]*' /proc/cmdline
grep -s Mitigation /sys/devices/system/cpu/vulnerabilities/*

echo "== Tests"
./test_progs -t branch 2>&1
status=$?

echo "== Trigger, mode, wasted entries, lost slots"
./test_progs -v -t branch_table 2>&1 | sed -n 's/^table: //p'

exit $status
