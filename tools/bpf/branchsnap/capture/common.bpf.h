/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs share.
 *
 * They run in every task, and any function that they call may have a probe too.
 * So they avoid calls until they know that the task is traced.
 *
 * The kernel can preempt a program on a raw tracepoint, and then skips it for every other task
 * on that CPU until the first one runs again.  A program on a tracepoint's perf event cannot be
 * preempted, so we use that kind wherever its fields are enough.
 */
#ifndef BRANCHSNAP_COMMON_BPF_H
#define BRANCHSNAP_COMMON_BPF_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#define EPERM			1
#define ENOENT			2
#define EINTR			4
#define EAGAIN			11
#define EACCES			13
#define ERESTARTSYS		512
#define ERESTARTNOHAND		514
#define ERESTART_RESTARTBLOCK	516

#define MAX_ERRNO		4095
#define MAX_BREAKPOINTS		4

/* A program on a tracepoint's perf event returns this, or other perf users lose the event. */
#define PASS_ON			1

/* These are fixed by the capture's format.  Its header needs the C library, which BPF lacks. */
enum { WANT_ERRORS = 0, WANT_ALL = -1, WANT_ZERO = -2 };
enum hit_kind {
	HIT_ENTRY, HIT_RETURN, HIT_UNIMPORTANT_RETURN, HIT_FORK, HIT_ARGUMENT, HIT_SAVED_ARGUMENT
};

enum via { VIA_RESULT, VIA_NETLINK, VIA_IO_URING, VIA_SOCKET, VIA_SECCOMP, VIA_SIGNAL };
enum log_end { END_RETURNS, END_STORES, END_DECIDES, END_PASSES, END_LEAVES, END_REACHES };
enum result_kind {
	RESULT_NONE, RESULT_BOOL, RESULT_UNSIGNED, RESULT_INT, RESULT_LONG, RESULT_POINTER,
	RESULT_UNKNOWN
};

#include "capture/messages.h"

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
	void *stack;
	unsigned int flags, ptrace;
	int pid;
	__u64 start_time;
	struct pid *thread_pid;
	struct task_struct *group_leader, *real_parent;
	struct perf_event_context *perf_event_ctxp;
	const struct cred *cred;
	struct nameidata *nameidata;
	struct fs_struct *fs;
	struct files_struct *files;
	struct signal_struct *signal;
};

struct pt_regs {
	unsigned long ax, cx, dx, si, di, r8, r9, ip, sp;	/* x86 */
	unsigned long gpr[32], nip, link, orig_gpr3;		/* Power */
	__u64 regs[31], pc, orig_x0;				/* arm64 */
};

#pragma clang attribute pop

#if defined(__TARGET_ARCH_x86)
#define result_in(regs)		((regs)->ax)
#define address_in(regs)	((regs)->ip)
#define stack_in(regs)		((regs)->sp)
#define first_argument_in(regs)	((regs)->di)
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
#define address_in(r)		((r)->pc)
#define stack_in(r)		((r)->sp)
#define first_argument_in(r)	((r)->orig_x0)
#define TIF_32BIT		22
#define in_compat_call(task)	((task)->thread_info.flags >> TIF_32BIT & 1)
#define return_address_in(r)	((r)->regs[30])
#else
#define result_in(regs)		((regs)->gpr[3])
#define address_in(regs)	((regs)->nip)
#define stack_in(regs)		((regs)->gpr[1])
#define first_argument_in(regs)	((regs)->orig_gpr3)
#define in_compat_call(task)	((void)(task), false)
#define return_address_in(regs)	((regs)->link)
#endif

/* How many of the words of pt_regs user space knows, and which is the stack's. */
#if defined(__TARGET_ARCH_x86)
enum { NR_WORDS = 21, STACK_WORD = 19 };
#elif defined(__TARGET_ARCH_arm64)
enum { NR_WORDS = 34, STACK_WORD = 31 };
#else
enum { NR_WORDS = 39, STACK_WORD = 1 };
#endif

/*
 * Read-only, so the verifier treats these as constants and removes the dead code.  Weak, so that
 * the compiler does not.
 */
__weak const struct settings settings = {};

bool stopped;
/* The drain will not look at the ring buffer soon, unless it is woken. */
bool drain_sleeps;
__u64 dropped;
/* The system calls that a debugger has cancelled. */
__u64 cancelled;
__u64 our_namespace;
unsigned int our_level;
/* The tool adds 1 to this before it changes its probes on forks, and 1 after that. */
__u32 fork_changes;
/* How many messages have told of CPUs, and how many of those the drain has acted on. */
__u32 cpu_changes, cpu_changes_taken;
/* The indices of the forks that have a breakpoint on every CPU. */
__u32 breakpoints[MAX_BREAKPOINTS], nr_breakpoints;
/* An enum mark for each process ID. */
__u8 marks[MAX_PIDS];
/* Snapshots on kernels without holds.  Looking up a per-CPU map would waste an entry. */
struct perf_branch_entry early[MAX_CPUS][MAX_ENTRIES];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} messages SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} cgroup SEC(".maps");

static __always_inline bool is_errno(__s64 result)
{
	return result < 0 && result >= -MAX_ERRNO;
}

static __always_inline struct upid *number_at(struct pid *pid, unsigned int level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* The verifier's time grows with the code, so what many places need and few run is not inline. */
__noinline __u32 id_in_namespace(__u64 address)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)address, thread_pid);
	struct upid *number = number_at(pid, our_level);

	if (BPF_CORE_READ(pid, level) < our_level ||
	    (__u64)BPF_CORE_READ(number, ns) != our_namespace)
		return 0;

	return BPF_CORE_READ(number, nr);
}

/* The task's ID in the tool's PID namespace, or 0 if it has none there. */
static __always_inline __u32 id_of(struct task_struct *task)
{
	__u64 address;

	if (!our_level)
		return task->pid;

	/* This makes a number of the pointer. */
	bpf_probe_read_kernel(&address, sizeof(address), &task);
	return id_in_namespace(address);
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
		return !stopped && settings.syscalls;

	if (settings.in_cgroup)
		return !stopped && !mark && bpf_current_task_under_cgroup(&cgroup, 0) == 1;

	return !stopped && (mark ? mark == MARK_FOLLOW : settings.whole_system);
}

static __always_inline struct pt_regs *user_registers(void)
{
	return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

static __always_inline bool is_on_task_stack(__u64 stack)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return stack >= (__u64)task->stack && stack < (__u64)bpf_task_pt_regs(task);
}

/* The arguments of the present system call.  Its result may have taken the first one's place. */
static __always_inline void read_saved_arguments(struct arguments *arguments)
{
	struct pt_regs *regs = user_registers();

	*arguments->values = first_argument_in(regs);
	for (int i = 1; i < NR_ARGUMENTS; i++)
		bpf_probe_read_kernel(&arguments->values[i], sizeof(__u64),
				      (void *)regs + settings.saved_at[i]);
}

static __always_inline bool wanted_result(__s64 result)
{
	if (settings.wanted == WANT_ERRORS)
		return is_errno(result);
	if (settings.wanted == WANT_ZERO)
		return !result;

	/* The kernel can turn these into EINTR later, when it runs a signal's handler. */
	if (settings.syscalls && settings.wanted == EINTR &&
	    (result == -ERESTARTSYS || result == -ERESTARTNOHAND ||
	     result == -ERESTART_RESTARTBLOCK))
		return true;

	return settings.wanted == WANT_ALL || result == -settings.wanted;
}

/* Return: the negative errno if this CPU's recorder is off, or else 0. */
static __always_inline long recorder_error(void)
{
	struct perf_branch_entry entry;
	long size = bpf_get_branch_snapshot(&entry, sizeof(entry), 0);

	return size < 0 ? size : 0;
}

static __always_inline void fill_head(struct head *head, enum message_type type, __u32 number,
				      __s64 result)
{
	struct task_struct *task = bpf_get_current_task_btf();

	head->type = type;
	head->pid = id_of(task->group_leader);
	head->tid = id_of(task);
	head->number = number;
	head->result = result;
	head->time = bpf_ktime_get_boot_ns();
	bpf_get_current_comm(head->comm, sizeof(head->comm));
}

static __always_inline __u64 sixteenths_in_use(void)
{
	return 16 * bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA) /
	       bpf_ringbuf_query(&messages, BPF_RB_RING_SIZE);
}

/* Waking the drain costs as much as a traced call, so let messages gather while it is about. */
static __always_inline __u64 wakeup_for(bool record)
{
	return (record && drain_sleeps) || sixteenths_in_use() ? BPF_RB_FORCE_WAKEUP :
								 BPF_RB_NO_WAKEUP;
}

static __always_inline void count_dropped(void)
{
	__sync_fetch_and_add(&dropped, 1);
}

#endif /* BRANCHSNAP_COMMON_BPF_H */
