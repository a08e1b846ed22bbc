// SPDX-License-Identifier: GPL-2.0
/*
 * A tracer like retsnoop, which knows nothing of holds.  It probes the entry and exit of
 * many functions, and takes a snapshot without flags at each exit.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "../test_kmods/bpf_test_branches.h"

char _license[] SEC("license") = "GPL";

#define MAX_CPUS	4

struct snapshot of_cpu[MAX_CPUS], exits[8];
__u32 nr_exits;
int depth, deepest;

static __noinline int enter(void)
{
	if (!bpf_get_smp_processor_id() && ++depth > deepest)
		deepest = depth;
	return 0;
}

static __always_inline int leave(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct snapshot *own = &of_cpu[cpu % MAX_CPUS];

	own->result = bpf_get_branch_snapshot(own->entries, sizeof(own->entries), 0);
	if (!cpu) {
		depth--;
		bpf_probe_read_kernel(&exits[nr_exits++ % 8], sizeof(*own), own);
	}
	return 0;
}

SEC("fentry") int fentry_in(void *ctx) { return enter(); }
SEC("fexit") int fentry_out(void *ctx) { return leave(); }
SEC("kprobe") int kprobe_in(void *ctx) { return enter(); }
SEC("kretprobe") int kprobe_out(void *ctx) { return leave(); }
SEC("kprobe.multi") int multi_in(void *ctx) { return enter(); }
SEC("kretprobe.multi") int multi_out(void *ctx) { return leave(); }
