/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that send one snapshot for each hit of a function or tracepoint that the
 * user has named.  Where there is no recorder, they end flat logs instead.
 */
#include "capture/flat.bpf.h"

/* How many snapshots each CPU has taken into early[]. */
__u64 taken[MAX_CPUS];
/* The task whose record each CPU is making. */
__u64 reporting[MAX_CPUS];

/* Where the program runs, which decides how it reads the function's result. */
enum place { AT_ENTRY, AT_FEXIT, AT_KRETPROBE };

static __always_inline __s64 result_at(void *ctx, enum place place, union cookie cookie)
{
	__u64 result = 0;

	if (place == AT_FEXIT)
		bpf_get_func_ret(ctx, &result);
	else if (place == AT_KRETPROBE)
		result = result_in((struct pt_regs *)ctx);

	return narrow(result, cookie.kind);
}

static __always_inline int report(void *ctx, enum place place)
{
	__u32 cpu = bpf_get_smp_processor_id() % MAX_CPUS;
	struct snapshot_message *message;
	union cookie cookie;
	__u64 result, ours = 0;
	long size = 0;

	/* Without a hold, each branch that we take before the snapshot costs an entry. */
	if (!settings.have_holds) {
		ours = ++taken[cpu];
		size = bpf_get_branch_snapshot(early[cpu], sizeof(early[0]), 0);
	}

	/* If this program has itself called the probed function, the hit is not the task's. */
	if (!wanted_task() || reporting[cpu] == (__u64)bpf_get_current_task_btf())
		return 0;
	reporting[cpu] = (__u64)bpf_get_current_task_btf();

	cookie.all = bpf_get_attach_cookie(ctx);
	result = result_at(ctx, place, cookie);
	if (place != AT_ENTRY && !wanted_result(result))
		goto out;

	message = bpf_ringbuf_reserve(&messages, sizeof(*message), 0);
	if (!message) {
		count_dropped();
		goto out;
	}

	/* A hold lets the snapshot wait until here.  On failure, the helper zeroes the entries. */
	if (settings.have_holds)
		size = bpf_get_branch_snapshot(message->entries, sizeof(message->entries),
					       SNAPSHOT_TRIGGER);
	else
		bpf_probe_read_kernel(message->entries, sizeof(message->entries), early[cpu]);

	/* A nested probe has overwritten early[] with its own snapshot, so send no entries. */
	if (!settings.have_holds && taken[cpu] != ours) {
		message->entries[0].from = 0;
		message->entries[0].to = 0;
	}

	/* A hold that has ended gives the same errno as a recorder that is off, so ask again. */
	message->error = size < 0 ? recorder_error() : 0;
	fill_head(&message->head, MESSAGE_CALL, cookie.index, result);
	bpf_ringbuf_submit(message, wakeup_for(true));
out:
	reporting[cpu] = 0;
	return 0;
}

static __always_inline int on_named_return(void *ctx, enum place place)
{
	union cookie cookie;

	if (!settings.tracer)
		return report(ctx, place);

	if (wanted_task()) {
		cookie.all = bpf_get_attach_cookie(ctx);
		on_flat_return(cookie.index, result_at(ctx, place, cookie), (__u64)&cookie);
	}

	return 0;
}

/* The first two are templates, which the tool loads again for each function. */
SEC("?fexit/vfs_read")
int on_return(void *ctx)
{
	return on_named_return(ctx, AT_FEXIT);
}

SEC("?fentry/vfs_read")
int on_entry(void *ctx)
{
	return report(ctx, AT_ENTRY);
}

SEC("?kretprobe.multi")
int on_returns(void *ctx)
{
	return on_named_return(ctx, AT_KRETPROBE);
}

SEC("?kprobe.multi")
int on_entries(void *ctx)
{
	return report(ctx, AT_ENTRY);
}

SEC("?raw_tp")
int on_tracepoint(void *ctx)
{
	return report(ctx, AT_ENTRY);
}
