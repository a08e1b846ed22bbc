// SPDX-License-Identifier: GPL-2.0
/*
 * The same snapshot from every kind of probe.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char _license[] SEC("license") = "GPL";

/* Read-only, so that the verifier sees a constant. */
SEC(".rodata") __u64 flags;

__u8 buffer[2048];
__u32 size;
long result;
int hits;
bool ignore;

static __always_inline int snapshot(void)
{
	/* If flags is 0, the verifier removes this test, so it wastes no entry. */
	if (flags && ignore)
		return 0;

	result = bpf_get_branch_snapshot(buffer, size & (sizeof(buffer) - 1), flags);
	hits++;
	return 0;
}

#define PROBE(name, section)	SEC(section) int BPF_PROG(name)

PROBE(fexit, "fexit/bpf_branches_target") { return snapshot(); }
PROBE(fsession, "fsession/bpf_branches_target") { return snapshot(); }
PROBE(fentry, "fentry/bpf_branches_target") { return snapshot(); }
PROBE(kretprobe, "kretprobe/bpf_branches_target") { return snapshot(); }
PROBE(kretprobe_multi, "kretprobe.multi/bpf_branches_target") { return snapshot(); }
PROBE(kprobe, "kprobe/bpf_branches_target") { return snapshot(); }
PROBE(kprobe_multi, "kprobe.multi/bpf_branches_target") { return snapshot(); }
PROBE(tracepoint, "tracepoint/bpf_test_branches/bpf_branches_event") { return snapshot(); }
PROBE(raw_tp, "raw_tp/bpf_branches_event") { return snapshot(); }
PROBE(tp_btf, "tp_btf/bpf_branches_event") { return snapshot(); }
PROBE(overflow, "perf_event") { return snapshot(); }
