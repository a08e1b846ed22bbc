// SPDX-License-Identifier: GPL-2.0
#include <linux/bpf.h>
#include <stdbool.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "record.h"

#define MAX_CPUS	1024

char LICENSE[] SEC("license") = "GPL";

struct upid {
	int nr;
	struct pid_namespace *ns;
} __attribute__((preserve_access_index));

struct pid {
	unsigned int level;
	struct upid numbers[];
} __attribute__((preserve_access_index));

struct task_struct {
	struct pid *thread_pid;
	struct task_struct *group_leader;
} __attribute__((preserve_access_index));

/* Read-only, so the verifier treats these as constants and removes the dead code. */
SEC(".rodata") bool have_holds;
SEC(".rodata") bool whole_system;
SEC(".rodata") bool errors_only;
SEC(".rodata") int wanted_errno;

__u64 dropped;

static struct pid_namespace *our_namespace;
static unsigned int our_level;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 65536);
	__type(key, int);
	__type(value, enum mark);
} marks SEC(".maps");

/* For kernels without holds.  A per-CPU map would cost a branch to look up. */
struct perf_branch_entry early[MAX_CPUS][MAX_ENTRIES];

static __always_inline struct upid *number_at(struct pid *pid, unsigned int level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* 0 for a task that the tool cannot see. */
static __always_inline int id_of(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = number_at(pid, our_level);

	if (BPF_CORE_READ(pid, level) < our_level || BPF_CORE_READ(number, ns) != our_namespace)
		return 0;

	return BPF_CORE_READ(number, nr);
}

static __always_inline enum mark *mark_of(struct task_struct *task)
{
	int pid = id_of(BPF_CORE_READ(task, group_leader));

	return bpf_map_lookup_elem(&marks, &pid);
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
	struct task_struct *task;
	__u64 cookie;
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

	task = bpf_get_current_task_btf();
	record->result = result;
	record->probe = cookie;
	record->pid = id_of(BPF_CORE_READ(task, group_leader));
	record->tid = id_of(task);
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

/* The tool runs this once, itself. */
SEC("raw_tp")
int learn_namespace(void *ctx)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid);
	struct upid *number;

	our_level = BPF_CORE_READ(pid, level);
	number = number_at(pid, our_level);
	our_namespace = BPF_CORE_READ(number, ns);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(follow_fork, struct task_struct *parent, struct task_struct *child)
{
	enum mark *mark = mark_of(parent);
	int pid = id_of(child);

	/* The ID may have belonged to a process that we followed. */
	if (mark && *mark == MARK_FOLLOW)
		bpf_map_update_elem(&marks, &pid, mark, BPF_ANY);
	else
		bpf_map_delete_elem(&marks, &pid);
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
