// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots from the entry of any function, which the test chooses.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>

#include "../test_kmods/bpf_test_branches.h"

char _license[] SEC("license") = "GPL";

/* Read-only, so that the verifier removes the test of it. */
SEC(".rodata") bool twice;

struct snapshot taken[32];
__u32 nr_logged;
int pid;

SEC("fentry")
int at_entry(void *ctx)
{
	struct snapshot *snapshot;
	__u32 nr = nr_logged;

	if ((int)bpf_get_current_pid_tgid() != pid || nr >= sizeof(taken) / sizeof(*taken))
		return 0;

	snapshot = &taken[nr];
	nr_logged = nr + 1;
	if (twice)
		bpf_get_branch_snapshot(snapshot->entries, sizeof(snapshot->entries[0]), 0);
	snapshot->result = bpf_get_branch_snapshot(snapshot->entries, sizeof(snapshot->entries), 0);
	return 0;
}
