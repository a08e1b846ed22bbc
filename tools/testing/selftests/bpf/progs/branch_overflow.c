// SPDX-License-Identifier: GPL-2.0
/*
 * Both branch helpers in an overflow handler.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>

char _license[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, int);
} counter SEC(".maps");

#define ENTRIES	64

struct perf_branch_entry records[ENTRIES], again[ENTRIES], snapshot[ENTRIES];
long records_size, queried_size, snapshot_size;
int hits, changed, counted, uncounted;
__u64 ip_low, ip_high;

/* Keep the records of the last sample that was taken in a range of addresses. */
SEC("perf_event")
int read_records(struct bpf_perf_event_data *ctx)
{
	__u64 ip = 0;

#if defined(__TARGET_ARCH_x86)
	ip = ctx->regs.ip;
#elif defined(__TARGET_ARCH_powerpc)
	ip = ctx->regs.nip;
#elif defined(__TARGET_ARCH_arm64)
	ip = ctx->regs.pc;
#endif
	if (ip < ip_low || ip >= ip_high)
		return 1;

	queried_size = bpf_read_branch_records(ctx, NULL, 0, BPF_F_GET_BRANCH_RECORDS_SIZE);
	records_size = bpf_read_branch_records(ctx, records, sizeof(records), 0);
	hits++;
	return 1;
}

SEC("perf_event")
int use_both(struct bpf_perf_event_data *ctx)
{
	struct bpf_perf_event_value before, after;

	records_size = bpf_read_branch_records(ctx, records, sizeof(records), 0);
	snapshot_size = bpf_get_branch_snapshot(snapshot, sizeof(snapshot), 0);

	/* The PMU is stopped while its handler runs, so a counter stands still. */
	if (!bpf_perf_event_read_value(&counter, 0, &before, sizeof(before)) &&
	    !bpf_perf_event_read_value(&counter, 0, &after, sizeof(after))) {
		counted += after.counter != before.counter;
		uncounted += after.counter == before.counter;
	}

	changed += bpf_read_branch_records(ctx, again, sizeof(again), 0) != records_size;
	for (int i = 0; i < ENTRIES; i++)
		changed += records[i].from != again[i].from;

	hits++;
	return 1;
}
