// SPDX-License-Identifier: GPL-2.0
/*
 * Held snapshots from uprobes, and from a kprobe inside a function.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>

#include "../test_kmods/bpf_test_branches.h"

char _license[] SEC("license") = "GPL";

/* BPF_F_BRANCH_SNAPSHOT_TRIGGER, spelled out so that this builds for any kernel. */
#define TRIGGER	1

struct snapshot held;

static __always_inline int take(void)
{
	held.result = bpf_get_branch_snapshot(held.entries, sizeof(held.entries), TRIGGER);
	return 0;
}

SEC("kprobe") int one_probe(void *ctx) { return take(); }
SEC("uprobe.multi") int many_probes(void *ctx) { return take(); }
