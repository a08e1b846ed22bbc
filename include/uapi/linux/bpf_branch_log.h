/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * A task's branches in the kernel, over more than the branch recorder holds.
 * See Documentation/trace/branch-recorder/logs.rst.
 */
#ifndef _UAPI_LINUX_BPF_BRANCH_LOG_H
#define _UAPI_LINUX_BPF_BRANCH_LOG_H

#include <linux/perf_event.h>
#include <linux/types.h>

/*
 * The top byte of a function's attach cookie.  Without BPF_BRANCH_LOG_AUTO, the link's program
 * runs at each call.  With it, the other bits say for which results the hits inside a call stay.
 */
#define BPF_BRANCH_LOG_AUTO		(1ULL << 63)
#define BPF_BRANCH_LOG_KEEP_ALL		(1ULL << 56)
#define BPF_BRANCH_LOG_KEEP_ERRNO	(1ULL << 57)	/* a negative errno, as an int */
#define BPF_BRANCH_LOG_KEEP_ONE		(1ULL << 58)	/* 1, as an int */
#define BPF_BRANCH_LOG_KEEP_ERR_OR_NULL	(1ULL << 59)	/* as a pointer */
#define BPF_BRANCH_LOG_KEEP_BOOL	(1ULL << 60)	/* 0 or 1 in the low byte */

/* What happens at the functions that have BPF_BRANCH_LOG_AUTO. */
enum bpf_branch_log_mode {
	BPF_BRANCH_LOG_OFF,		/* nothing */
	BPF_BRANCH_LOG_PROGRAM,		/* the program runs */
	BPF_BRANCH_LOG_ON,		/* the kernel logs a hit, unless the log is full */
	BPF_BRANCH_LOG_BRIEF,		/* the same, but not inside calls without KEEP bits */
};

/**
 * struct bpf_branch_log - the start of a task's value in the link's map
 * @mode: an enum bpf_branch_log_mode
 * @offset: of the items in the value, a multiple of 8.  They go on to its end.
 * @first: the index of the first of those, counting all that the program has taken out
 * @nr: how many there are
 * @resume: the low half of the address at which the task has gone on after the last hit, or 0
 * @reserved: not used
 * @ignored_syscalls: a bit for each native system call in which the task is left alone
 */
struct bpf_branch_log {
	__u32 mode;
	__u32 offset;
	__u32 first;
	__u32 nr;
	__u32 resume;
	__u32 reserved;
	__u64 ignored_syscalls[8];
};

enum bpf_branch_log_kind {
	BPF_BRANCH_LOG_ENTRY		= 0,
	BPF_BRANCH_LOG_RETURN		= 1,
	BPF_BRANCH_LOG_FOLDED		= 2,	/* a return, of a call whose hits have gone */
	BPF_BRANCH_LOG_ARGUMENTS	= 4,	/* of the entry before it: six registers */
};

/**
 * struct bpf_branch_log_hit - a function has been entered, or has returned
 * @value: the return address, or the result's register
 * @function: the low half of its cookie
 * @entry: for a return, the index of its entry
 * @kind: an enum bpf_branch_log_kind
 * @spare: 0, where the kernel has logged the hit
 * @nr: how many items follow: the branches since the previous hit, newest first, or the arguments
 * @cpu: where it has happened
 */
struct bpf_branch_log_hit {
	__u64 value;
	__u32 function;
	__u32 entry;
	__u8 kind;
	__u8 spare;
	__u16 nr;
	__u32 cpu;
};

union bpf_branch_log_item {
	struct bpf_branch_log_hit hit;
	struct perf_branch_entry branch;
	__u64 arguments[3];
};

/**
 * struct bpf_branch_log_call - the session cookie of a call whose entry the kernel has logged
 * @entry: the index of that hit
 * @nr: how many branches it has
 * @resume: the low half of the return address
 */
struct bpf_branch_log_call {
	__u32 entry:25;
	__u32 nr:7;
	__u32 resume;
};

#endif /* _UAPI_LINUX_BPF_BRANCH_LOG_H */
