// SPDX-License-Identifier: GPL-2.0
#include <linux/bpf.h>
#include <stdbool.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "record.h"

#define MAX_CPUS	1024

char LICENSE[] SEC("license") = "GPL";

struct task_struct {
	struct task_struct *group_leader;
} __attribute__((preserve_access_index));

/* Read-only, so the verifier treats these as constants and removes the dead code. */
SEC(".rodata") bool have_holds;
SEC(".rodata") bool whole_system;
SEC(".rodata") bool errors_only;
SEC(".rodata") int wanted_errno;

__u64 dropped;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, enum mark);
} marks SEC(".maps");

/* For kernels without holds.  A per-CPU map would cost a branch to look up. */
struct perf_branch_entry early[MAX_CPUS][MAX_ENTRIES];

static __always_inline enum mark *mark_of(struct task_struct *task)
{
	return bpf_task_storage_get(&marks, task->group_leader, 0, 0);
}

static __always_inline bool wanted_task(void)
{
	enum mark *mark = mark_of(bpf_get_current_task_btf());

	return mark ? *mark == MARK_FOLLOW : whole_system;
}

static __always_inline bool wanted_result(__s64 result)
{
	if (wanted_errno)
		return result == -wanted_errno;

	return !errors_only || (result < 0 && result >= -MAX_ERRNO);
}

static __always_inline __s64 result_of(void *ctx, enum result_kind kind)
{
	__u64 result = 0;

	bpf_get_func_ret(ctx, &result);
	if (kind == RESULT_INT)
		return (int)result;
	if (kind == RESULT_UNSIGNED)
		return (__u32)result;

	return kind == RESULT_BOOL ? (__u8)result : result;
}

static __always_inline int report(void *ctx, bool on_return)
{
	struct perf_branch_entry *entries = NULL;
	struct record *record;
	__u64 cookie, ids;
	__s64 result = 0;

	/* Without a hold, each branch that we take before the snapshot costs an entry. */
	if (!have_holds) {
		entries = early[bpf_get_smp_processor_id() % MAX_CPUS];
		bpf_get_branch_snapshot(entries, sizeof(early[0]), 0);
	}

	cookie = bpf_get_attach_cookie(ctx);
	if (on_return)
		result = result_of(ctx, cookie >> COOKIE_KIND_SHIFT);
	if ((on_return && !wanted_result(result)) || !wanted_task())
		return 0;

	record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	if (!record) {
		__sync_fetch_and_add(&dropped, 1);
		return 0;
	}

	/* With one, there is no hurry.  On failure, the helper zeroes the entries. */
	if (have_holds)
		bpf_get_branch_snapshot(record->entries, sizeof(record->entries), SNAPSHOT_TRIGGER);
	else
		bpf_probe_read_kernel(record->entries, sizeof(record->entries), entries);

	ids = bpf_get_current_pid_tgid();
	record->result = result;
	record->probe = cookie;
	record->pid = ids >> 32;
	record->tid = ids;
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	bpf_ringbuf_submit(record, 0);
	return 0;
}

/* The first two are templates, which the tool loads again for each function. */
SEC("fexit/vfs_read")
int on_return(void *ctx)
{
	return report(ctx, true);
}

SEC("fentry/vfs_read")
int on_entry(void *ctx)
{
	return report(ctx, false);
}

SEC("raw_tp")
int on_tracepoint(void *ctx)
{
	return report(ctx, false);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(follow_fork, struct task_struct *parent, struct task_struct *child)
{
	enum mark *mark = mark_of(parent);

	if (mark && *mark == MARK_FOLLOW)
		bpf_task_storage_get(&marks, child, mark, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}

/* Until then, the command's process runs our code. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(follow_exec, struct task_struct *task)
{
	enum mark *mark = mark_of(task);

	if (mark && *mark == MARK_AFTER_EXEC)
		*mark = MARK_FOLLOW;
	return 0;
}
