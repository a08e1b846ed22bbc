/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs share.
 *
 * They run in every task, and any function that they call may have a probe too.
 * So they avoid calls until they know that the task is traced.
 */
#ifndef BRANCHSNAP_COMMON_BPF_H
#define BRANCHSNAP_COMMON_BPF_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#include "record.h"

#define ENOENT			2
#define EINTR			4
#define ERESTARTSYS		512
#define ERESTARTNOHAND		514
#define ERESTART_RESTARTBLOCK	516

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct thread_info {
	__u32 status;				/* x86 */
	unsigned long flags;			/* arm64 */
};

struct task_struct {
	struct thread_info thread_info;
	struct pid *thread_pid;
	struct task_struct *group_leader;
};

struct perf_branch_cpu {
	__u64 filter;
};

struct pt_regs {
	unsigned long ax, orig_ax, ip, sp;	/* x86 */
	unsigned long gpr[32], nip, link;	/* Power */
	__u64 regs[31], pc;			/* arm64 */
	__s32 syscallno;
};

#pragma clang attribute pop

#if defined(__TARGET_ARCH_x86)
#define result_in(regs)		((regs)->ax)
#define syscall_in(regs)	((regs)->orig_ax)
#define address_in(regs)	((regs)->ip)
#define TS_COMPAT		2
#define in_compat_call(task)	((task)->thread_info.status & TS_COMPAT)

static __always_inline __u64 return_address_in(struct pt_regs *regs)
{
	__u64 addr;

	bpf_probe_read_kernel(&addr, sizeof(addr), (void *)regs->sp);
	return addr;
}
#elif defined(__TARGET_ARCH_arm64)
#define result_in(r)		((r)->regs[0])
#define syscall_in(r)		((r)->syscallno)
#define address_in(r)		((r)->pc)
#define TIF_32BIT		22
#define in_compat_call(task)	((task)->thread_info.flags >> TIF_32BIT & 1)
#define return_address_in(r)	((r)->regs[30])
#else
#define result_in(regs)		((regs)->gpr[3])
#define syscall_in(regs)	((regs)->gpr[0])
#define address_in(regs)	((regs)->nip)
#define in_compat_call(task)	((void)(task), false)
#define return_address_in(regs)	((regs)->link)
#endif

extern struct perf_branch_cpu perf_branch_cpu __ksym __weak;

/* Read-only, so the verifier treats these as constants and removes the dead code. */
SEC(".rodata") struct settings settings;

bool stopped;
__u64 dropped;
__u64 our_namespace;
unsigned int our_level;
/* An enum mark for each process ID. */
__u8 marks[MAX_PIDS];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} records SEC(".maps");

static __always_inline struct upid *number_at(struct pid *pid, unsigned int level)
{
	return bpf_core_cast((void *)pid + bpf_core_field_offset(struct pid, numbers) +
			     level * bpf_core_type_size(struct upid), struct upid);
}

/* The task's ID in the tool's PID namespace, or 0 if it has none there. */
static __always_inline __u32 id_of(struct task_struct *task)
{
	struct upid *number = number_at(task->thread_pid, our_level);

	if (task->thread_pid->level < our_level || (__u64)number->ns != our_namespace)
		return 0;

	return number->nr;
}

static __always_inline __u8 *mark_of(struct task_struct *task)
{
	return &marks[id_of(task->group_leader) % MAX_PIDS];
}

static __always_inline bool wanted_task(void)
{
	__u8 mark = *mark_of(bpf_get_current_task_btf());

	/* If the command's execve() fails, that failure must be explained too. */
	if (mark == MARK_BEFORE_EXEC)
		return settings.explain;

	return !stopped && (mark ? mark == MARK_FOLLOW : settings.whole_system);
}

static __always_inline __s64 narrow(__u64 result, enum result_kind kind)
{
	if (kind == RESULT_INT || (kind == RESULT_UNKNOWN && !(result >> 32)))
		return (int)result;
	if (kind == RESULT_UNSIGNED)
		return (__u32)result;

	return kind == RESULT_BOOL ? (__u8)result : result;
}

static __always_inline bool wanted_result(__s64 result)
{
	if (settings.wanted == WANT_ERRORS)
		return is_errno(result);
	if (settings.wanted == WANT_ZERO)
		return !result;

	/* The kernel can turn these into EINTR later, when it runs a signal's handler. */
	if (settings.explain && settings.wanted == EINTR &&
	    (result == -ERESTARTSYS || result == -ERESTARTNOHAND ||
	     result == -ERESTART_RESTARTBLOCK))
		return true;

	return settings.wanted == WANT_ALL || result == -settings.wanted;
}

/* The recorder's filter, or 0.  Hardware events can change it, and a snapshot does not say so. */
static __always_inline __u64 current_filter(void)
{
	if (!&perf_branch_cpu)
		return 0;

	return ((struct perf_branch_cpu *)bpf_this_cpu_ptr(&perf_branch_cpu))->filter;
}

static __always_inline void fill_head(struct head *head, enum record_type type, __u32 number,
				      __s64 result)
{
	struct task_struct *task = bpf_get_current_task_btf();

	head->type = type;
	head->pid = id_of(task->group_leader);
	head->tid = id_of(task);
	head->number = number;
	head->result = result;
	bpf_get_current_comm(head->comm, sizeof(head->comm));
}

static __always_inline void count_dropped(void)
{
	__sync_fetch_and_add(&dropped, 1);
}

#endif /* BRANCHSNAP_COMMON_BPF_H */
