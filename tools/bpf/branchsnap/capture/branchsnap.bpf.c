// SPDX-License-Identifier: GPL-2.0
/*
 * The BPF programs.  Those in this file follow a command and its children, read kernel
 * memory for the tool, and find the tool's PID namespace.
 */
#include "capture/changes.bpf.h"
#include "capture/flat.bpf.h"
#include "capture/follow.bpf.h"
#include "capture/forks.bpf.h"
#include "capture/kallsyms.bpf.h"
#include "capture/probes.bpf.h"
#include "capture/syscalls.bpf.h"

char LICENSE[] SEC("license") = "GPL";

__u8 bytes_read[MAX_READ];

SEC("raw_tp")
int BPF_PROG(read_bytes, const void *addr, __u64 size)
{
	return size > MAX_READ || bpf_probe_read_kernel(bytes_read, size, addr);
}

SEC("raw_tp")
int learn_namespace(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct upid *number;

	our_level = task->thread_pid->level;
	number = number_at(BPF_CORE_READ(task, thread_pid), our_level);
	our_namespace = (__u64)BPF_CORE_READ(number, ns);
	return 0;
}

SEC("?tp_btf/sched_process_fork")
int BPF_PROG(follow_fork, struct task_struct *parent, struct task_struct *child)
{
	/* Always set the mark: the child may reuse the ID of a process that we followed. */
	if (child->group_leader == child)
		*mark_of(child) = *mark_of(parent) == MARK_FOLLOW ? MARK_FOLLOW : MARK_NONE;

	/* follow_targets() may have run during this fork, and clone3() can change the cgroup. */
	if (settings.branch_logs)
		follow(child, settings.in_cgroup);
	return 0;
}

SEC("?tracepoint")
int follow_exec(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u8 *mark = mark_of(task);
	struct head head;

	/* Tracing of the command begins here.  Until now, its process has run the tool's code. */
	if (*mark == MARK_BEFORE_EXEC)
		*mark = MARK_FOLLOW;

	/* The kernel takes the perf events of a task that runs a setuid program. */
	if (settings.task_events && *mark == MARK_FOLLOW && !task->perf_event_ctxp) {
		fill_head(&head, MESSAGE_NO_EVENTS, 0, 0);
		bpf_ringbuf_output(&messages, &head, sizeof(head), BPF_RB_FORCE_WAKEUP);
	}

	if (settings.clues && wanted_task()) {
		fill_head(&head, MESSAGE_EXEC, 0, 0);
		bpf_ringbuf_output(&messages, &head, sizeof(head), wakeup_for(false));
	}

	return PASS_ON;
}
