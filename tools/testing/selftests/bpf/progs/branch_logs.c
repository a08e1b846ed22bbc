// SPDX-License-Identifier: GPL-2.0
/*
 * The programs of a link that keeps branch logs.
 */
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define LOG_BRIEF	3

char _license[] SEC("license") = "GPL";

/* vmlinux.h has the kernel's types and this function only with CONFIG_PERF_BRANCH_LOG. */
int bpf_branch_log_follow(struct bpf_map *logs, struct task_struct *task, bool on) __ksym __weak;

struct log_head {
	__u32 mode, offset, first, nr, resume, reserved;
	__u64 ignored_syscalls[8];
};

struct log_value {
	struct log_head log;
#ifdef __TARGET_ARCH_x86
	__u64 items[160][3];
#else
	__u64 items[320][3];
#endif
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct log_value);
} storage SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, __u64);
	__type(value, struct log_value);
} table SEC(".maps");

/* The logs are in @storage, and not in @table. */
SEC(".rodata") bool stored;
/* The program gives each task a log, and empties it. */
SEC(".rodata") bool recycles;

static struct log_value empty = {
	.log = { .mode = LOG_BRIEF, .offset = sizeof(struct log_head) }
};

__u64 follower, runs, returns, session, other_runs;

static __always_inline void recycle(struct task_struct *task)
{
	struct log_value *value;
	__u64 key = (__u64)task;

	if (stored) {
		value = bpf_task_storage_get(&storage, task, &empty,
					     BPF_LOCAL_STORAGE_GET_F_CREATE);
	} else {
		bpf_map_update_elem(&table, &key, &empty, BPF_NOEXIST);
		value = bpf_map_lookup_elem(&table, &key);
	}

	if (value)
		value->log = empty.log;
}

SEC("kprobe.session")
int at_function(struct pt_regs *ctx)
{
	__sync_fetch_and_add(&runs, 1);
	if (bpf_session_is_return(ctx)) {
		returns++;
		session = *bpf_session_cookie(ctx);
	} else if (recycles) {
		recycle(bpf_get_current_task_btf());
	}

	return 0;
}

SEC("raw_tp")
int BPF_PROG(follow, __u64 on)
{
	struct task_struct *task = bpf_get_current_task_btf();

	follower = (__u64)task;
	if (stored)
		return bpf_branch_log_follow((struct bpf_map *)&storage, task, on);

	return bpf_branch_log_follow((struct bpf_map *)&table, task, on);
}

/* A user of the function graph that wants every task. */
SEC("kretprobe.multi/bpf_branches_target")
int ungated(void *ctx)
{
	other_runs++;
	return 0;
}
