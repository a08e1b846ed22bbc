// SPDX-License-Identifier: GPL-2.0
/*
 * The BPF programs.  Those in this file follow a command and its children, read kernel
 * memory for the tool, and find the tool's PID namespace.
 */
#include "common.bpf.h"
#include "probes.bpf.h"
#include "syscalls.bpf.h"

char LICENSE[] SEC("license") = "GPL";

__u8 chunk[CODE_CHUNK];

SEC("raw_tp")
int read_chunk(__u64 *addr)
{
	return bpf_probe_read_kernel(chunk, sizeof(chunk), (void *)*addr);
}

SEC("raw_tp")
int learn_namespace(void *ctx)
{
	struct pid *pid = bpf_get_current_task_btf()->thread_pid;

	our_level = pid->level;
	our_namespace = (__u64)number_at(pid, our_level)->ns;
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(follow_fork, struct task_struct *parent, struct task_struct *child)
{
	/* Always set the mark: the child may reuse the ID of a process that we followed. */
	if (child->group_leader == child)
		*mark_of(child) = *mark_of(parent) == MARK_FOLLOW ? MARK_FOLLOW : MARK_NONE;
	return 0;
}

/* Tracing of the command begins at its exec.  Until then, its process runs the tool's code. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(follow_exec, struct task_struct *task)
{
	if (*mark_of(task) == MARK_BEFORE_EXEC)
		*mark_of(task) = MARK_FOLLOW;
	return 0;
}
