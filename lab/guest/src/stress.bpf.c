// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots from every kind of probe, each checked where it is taken.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>

#include "test_kmods/bpf_test_branches.h"

#define TRIGGER	1
#define ENTRIES	16
#define ENOENT	2

char LICENSE[] SEC("license") = "GPL";

struct branch known[PATH_HOPS];
__u64 snapshots, refusals, faults;

static __always_inline int check(__u64 flags, bool on_return)
{
	/* Most are short, as decoding the entries takes nearly all of the time. */
	int i = 0, nr = bpf_get_prandom_u32() % 16 ? 2 : ENTRIES;
	struct perf_branch_entry entries[ENTRIES];
	long result = bpf_get_branch_snapshot(entries, nr * sizeof(*entries), flags);
	bool wrong = result != nr * sizeof(*entries) && result != -ENOENT;

	/* Valid entries, and then only zeroes. */
	while (i < nr && result > 0 && entries[i].from)
		i++;
	while (i < nr && !entries[i].from)
		i++;
	wrong |= i < nr;

	/* A held snapshot that has the last hop of the path has its target too. */
	if (on_return && entries[1].from == known[PATH_HOPS - 1].from)
		wrong |= entries[1].to != known[PATH_HOPS - 1].to;

	__sync_fetch_and_add(wrong ? &faults : result > 0 ? &snapshots : &refusals, 1);
	return 1;
}

#define PROBES(name, section, on_return)						\
	SEC(section) int name(void *ctx) { check(0, on_return); return 0; }		\
	SEC(section) int name##_held(void *ctx) { check(TRIGGER, on_return); return 0; }

PROBES(fexit, "fexit/bpf_branches_target", true)
PROBES(fentry, "fentry/bpf_branches_target", false)
PROBES(kprobe, "kprobe/bpf_branches_target", false)
PROBES(kretprobe, "kretprobe/bpf_branches_target", true)
PROBES(multi, "kprobe.multi/bpf_branches_caller", false)
PROBES(multi_return, "kretprobe.multi/bpf_branches_caller", false)
PROBES(tracepoint, "tp_btf/bpf_branches_event", false)
PROBES(on_switch, "raw_tp/sched_switch", false)
PROBES(in_timer, "tracepoint/timer/hrtimer_start", false)

SEC("perf_event")
int overflow(void *ctx)
{
	check(TRIGGER, false);
	return check(0, false);
}
