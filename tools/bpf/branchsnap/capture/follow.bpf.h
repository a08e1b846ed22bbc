/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BPF programs that tell a kernel with branch logs which tasks to follow.  It follows their
 * children by itself.  wanted_task() still has the last word, so too many only cost time.
 */
#include "capture/threads.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_map {
	int id;
};

struct cgroup {
	int level;
};

#pragma clang attribute pop

struct bpf_iter_task {
	__u64 opaque[3];
};

enum { ALL_THREADS = 1, THREADS_OF_PROCESS = 2 };

int bpf_branch_log_follow(struct bpf_map *logs, struct task_struct *task, bool on) __ksym __weak;
int bpf_iter_task_new(struct bpf_iter_task *it, struct task_struct *of, __u32 which) __ksym __weak;
struct task_struct *bpf_iter_task_next(struct bpf_iter_task *it) __ksym __weak;
void bpf_iter_task_destroy(struct bpf_iter_task *it) __ksym __weak;
struct cgroup *bpf_cgroup_from_id(__u64 id) __ksym __weak;
void bpf_cgroup_release(struct cgroup *group) __ksym __weak;
long bpf_task_under_cgroup(struct task_struct *task, struct cgroup *ancestor) __ksym __weak;

static __always_inline bool is_target(struct task_struct *task)
{
	__u8 mark = *mark_of(task);
	struct cgroup *group;
	bool inside;

	if (mark || !settings.in_cgroup)
		return mark ? mark != MARK_IGNORE : settings.whole_system;

	group = bpf_cgroup_from_id(settings.cgroup_id);
	if (!group)
		return false;

	inside = bpf_task_under_cgroup(task, group);
	bpf_cgroup_release(group);
	return inside;
}

/* Only a task that has just changed its cgroup @may_leave.  Others could be on their way in. */
static __always_inline void follow(struct task_struct *task, bool may_leave)
{
	bool wanted = is_target(task);

	if (wanted || may_leave)
		bpf_branch_log_follow((struct bpf_map *)&threads, task, wanted);
}

/* A child comes after its parent in the kernel's lists, so one pass misses none. */
static __always_inline int follow_threads(struct task_struct *process, __u32 which)
{
	struct bpf_iter_task iterator;
	struct task_struct *task;

	bpf_iter_task_new(&iterator, process, which);
	while ((task = bpf_iter_task_next(&iterator)))
		follow(task, which == THREADS_OF_PROCESS);

	bpf_iter_task_destroy(&iterator);
	return 0;
}

SEC("?raw_tp")
int follow_targets(void *ctx)
{
	return follow_threads(NULL, ALL_THREADS);
}

SEC("?tp_btf/cgroup_attach_task")
int BPF_PROG(follow_migration, struct cgroup *to, const char *path, struct task_struct *task)
{
	return follow_threads(task, THREADS_OF_PROCESS);
}
