/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs and the rest of capture/ agree on.  format.h defines the words, and
 * its enums must come before this.
 *
 * The programs send MESSAGES through a BPF ring buffer.  Those have real addresses, so none
 * of them leaves capture/.  A log is kept and sent in parts, called PAGES.
 */
#ifndef BRANCHSNAP_MESSAGES_H
#define BRANCHSNAP_MESSAGES_H

#include <linux/perf_event.h>
#include <linux/types.h>
#include <stdbool.h>

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define MAX_ENTRIES	64
#else
#define MAX_ENTRIES	32
#endif

#define MAX_CPUS	1024
#define NR_ARGUMENTS	6
#define MAX_PIDS	(4 << 20)
#define MAX_READ	4096
#define MAX_SYMBOL_NAME	512
#define MAX_MODULE_NAME	64

/* BPF_F_BRANCH_SNAPSHOT_TRIGGER, which installed headers may lack. */
#define SNAPSHOT_TRIGGER	1

/* A ROOT is the function of a system call, or a named one.  It is logged if the user wants it. */
enum root { ROOT_NONE, ROOT_LOGGED, ROOT_IGNORED };

/* A HOOK is a function at which the programs do more than log.  hooks.c has their names. */
enum hook {
	HOOK_NONE,
	HOOK_WALKED,		/* a path has been looked up */
	HOOK_CHAIN,		/* a base chain of nftables runs */
	HOOK_REQUESTS,		/* netlink or io_uring may serve requests from here on */
	HOOK_EXTACK,		/* the kernel words a message for netlink */
	HOOK_ACK,		/* it answers a netlink request */
	HOOK_DUMP,		/* it goes on with a netlink dump */
	HOOK_BAD_REQUEST,	/* io_uring turns a request down */
	HOOK_FALLBACK,		/* or, if that is inlined, puts it aside */
	HOOK_FOUND,		/* a page fault has found its mapping */
	/* Outside of system calls, these begin logs of their own. */
	HOOK_SUBMIT,		/* io_uring takes requests */
	HOOK_ISSUE,		/* it carries one out */
	HOOK_FILTER,		/* seccomp's filters run */
	HOOK_PAGE,		/* a page fault asks a file for its page */
	/* And those logs begin in the middle of the handler of page faults. */
	HOOK_SEARCH,		/* it searches for the mapping */
	HOOK_BAD_AREA,		/* it gives up */
};

/* Stands for that handler's index, as it may have no probe. */
#define FAULT_HANDLER	((1 << 20) - 1)

/* These are from <linux/bpf_branch_log.h> and <linux/bpf.h>, which installed headers may lack. */
#define LINK_BRANCH_LOG	2

enum { KEEP_ALL = 1, KEEP_ERRNO = 2, KEEP_ONE = 4, KEEP_ERR_OR_NULL = 8, KEEP_BOOL = 16 };
enum { KERNEL_LOGS = 128 };
enum log_mode { LOG_BY_NOBODY, LOG_BY_PROGRAM, LOG_BY_KERNEL, LOG_BRIEFLY };

#define SYSCALL_WORDS	8

/**
 * struct branch_log - the state of a thread's log, which a kernel with branch logs shares
 * @mode: an enum log_mode, for the functions that are neither roots nor hooks
 * @offset: of the page's items
 * @first: as in a page
 * @nr: likewise
 * @resume: the low half of the address at which the thread has resumed after the last hit
 * @reserved: 0
 * @ignored: a bit for each system call that the user does not want
 */
struct branch_log {
	__u32 mode, offset, first, nr, resume, reserved;
	__u64 ignored[SYSCALL_WORDS];
};

/**
 * union cookie - what a probe knows of its function or tracepoint
 * @index: in probes[], or in functions[] when logs are kept
 * @kind: an enum result_kind
 * @root: an enum root
 * @hook: an enum hook
 * @rule: 0, or KERNEL_LOGS and the KEEP_* for the results that are important
 */
union cookie {
	struct {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
		__u32 index;
		__u8 kind, root, hook, rule;
#else
		__u8 rule, hook, root, kind;
		__u32 index;
#endif
	};
	__u64 all;
};

/* What a kprobe knows of its fork: its index, and the offset of what it tests in pt_regs. */
union fork_cookie {
	struct {
		__u32 index;
		__u16 offset;
	};
	__u64 all;
};

/*
 * How every function is probed: by kprobe.session, by kprobe.multi, or by perf's event
 * ftrace:function.  The last two make flat logs.
 */
enum tracer { TRACER_NONE, TRACER_SESSION, TRACER_ENTRIES, TRACER_PERF };

/* A process's MARK says whether it is traced.  All IDs are those of the tool's PID namespace. */
enum mark { MARK_NONE, MARK_IGNORE, MARK_BEFORE_EXEC, MARK_FOLLOW };

/**
 * struct settings - what the programs are loaded for
 * @have_holds: the kernel can hold the recorder
 * @kernel_branches: logs get pieces from holds.  Otherwise they get arguments.
 * @branch_logs: the kernel probes only the tasks that we follow, and does most of the logging
 * @plain_snapshots: a return of an errno gets what is left of its piece without a hold
 * @user_branches: threads keep their last user branches, in case a signal kills them
 * @task_events: the recorder runs by perf events on the traced tasks
 * @whole_system: tasks without a mark are traced
 * @syscalls: system calls are traced, and not named functions
 * @searches_path: the command is looked for along PATH
 * @in_cgroup: only tasks in the chosen cgroup are traced
 * @clues: the programs send what tells which failure has mattered
 * @user_stacks: and each failure's user stack
 * @ignores_calls: @ignored has some bit
 * @wanted: an errno, or WANT_*
 * @tracer: an enum tracer
 * @tag: the config1 of our perf events for TRACER_PERF
 * @cgroup_id: that of the chosen cgroup
 * @ignored: as in a branch_log
 * @saved_at: the offsets of a system call's arguments in pt_regs
 * @nr_write: the number of that system call
 * @nr_writev: the same
 * @nr_getsockopt: the same
 */
struct settings {
	bool have_holds;
	bool kernel_branches;
	bool branch_logs;
	bool plain_snapshots;
	bool user_branches;
	bool task_events;
	bool whole_system;
	bool syscalls;
	bool searches_path;
	bool in_cgroup;
	bool clues;
	bool user_stacks;
	bool ignores_calls;
	int wanted;
	int tracer;
	__u64 tag;
	__u64 cgroup_id;
	__u64 ignored[SYSCALL_WORDS];
	__u16 saved_at[NR_ARGUMENTS];
	__u16 nr_write, nr_writev, nr_getsockopt;
};

enum message_type {
	MESSAGE_CALL, MESSAGE_SIGNAL, MESSAGE_PAGE, MESSAGE_LOAD, MESSAGE_UNLOAD, MESSAGE_CPU,
	MESSAGE_NO_EVENTS, MESSAGE_DETAIL, MESSAGE_TEXT, MESSAGE_EXEC, MESSAGE_EXIT
};

/**
 * struct head - the start of each message
 * @type: an enum message_type
 * @pid: the process
 * @tid: the thread
 * @number: that of the probe, the signal, the system call, the unload or the CPU
 * @result: what the call has returned; for a signal, where the thread was
 * @time: by CLOCK_BOOTTIME
 * @comm: the thread's name
 */
struct head {
	__u32 type;
	__u32 pid;
	__u32 tid;
	__u32 number;
	__s64 result;
	__u64 time;
	char comm[16];
};

/* What the programs read for an argument.  An ARG_MESSAGE is a struct msghdr with an address. */
enum argument_kind { ARG_NUMBER, ARG_STRING, ARG_FD, ARG_ADDRESS, ARG_MESSAGE };

/* The kinds of a system call's arguments.  The key is its function's index, or its number. */
struct kinds {
	__u8 kinds[NR_ARGUMENTS];
};

#define BY_NUMBER	0x80000000U
#define MAX_DETAIL	4096
#define MAX_CALLERS	16
#define MAX_USER_STACK	32768
#define NR_USER_WORDS	39

/* A DETAIL comes just before its failure, and has its time.  This says what it has. */
enum detail {
	DETAIL_CALL,		/* the key of its kinds; a struct arguments */
	DETAIL_BYTES,		/* an argument's index; its string or address */
	DETAIL_FILE,		/* an argument's index; a struct file_name */
	DETAIL_WALKED,		/* whether it has gone into a link; the path */
	DETAIL_MESSAGE,		/* 0; a string */
	DETAIL_PROFILE,		/* 0; a string */
	DETAIL_TABLE,		/* 0; a string */
	DETAIL_CHAIN,		/* 0; a string */
	DETAIL_NETLINK,		/* the protocol << 16 | the message's type */
	DETAIL_OPERATION,	/* io_uring's opcode */
	DETAIL_CALLERS,		/* 0; return addresses in the kernel */
	DETAIL_SIGNAL,		/* si_code; si_addr */
	DETAIL_USER_STACK,	/* its size; a struct user_stack */
};

/* The @names go from the file up, as far as the root if @whole. */
struct file_name {
	__u64 magic, inode;
	bool whole, pseudo;
	char names[];
};

struct user_stack {
	__u64 words[NR_USER_WORDS];	/* the start of pt_regs */
	__u8 bytes[MAX_USER_STACK];
};

/* @size bytes follow. */
struct detail_message {
	__u32 type, detail, number, size;
	__u64 task, time;
};

/*
 * A thread's PROGRESS counts its system calls that have got something, such as a descriptor or
 * bytes.  A program that gives up makes few of those.
 */
#define MAX_TEXT	1024

/* What a thread has written to the descriptor head.number.  head.result is the size. */
struct text_message {
	struct head head;
	__u32 progress;
	bool discarded;		/* the descriptor is /dev/null */
	char text[MAX_TEXT];
};

/* head.number is the parent, and head.result the wait status.  Several threads may send it. */
struct exit_message {
	struct head head;
	__u64 began;
	__u32 progress;
	bool has_run;
};

/* A call of a named function, a tracepoint or a deadly signal. */
struct snapshot_message {
	struct head head;
	/* The negative errno of a recorder that is off, or 0. */
	__s64 error;
	/* Newest first, and zero after the last. */
	struct perf_branch_entry entries[MAX_ENTRIES];
};

/**
 * struct module_message - a module has been loaded, or is about to be freed
 * @head: its @number counts the unloads so far
 * @name: the module's
 * @text: the address of its code
 * @symbols: that of its ELF symbols
 * @strings: that of their names
 * @sites: that of the list of ftrace's calls in it
 * @text_size: the size of @text
 * @nr_symbols: how many @symbols there are
 * @nr_sites: how many @sites there are
 * @on_demand: the kernel itself has asked for the module
 */
struct module_message {
	struct head head;
	char name[MAX_MODULE_NAME];
	__u64 text, symbols, strings, sites;
	__u32 text_size, nr_symbols, nr_sites, on_demand;
};

/* A symbol in the list of them all.  Its name follows, and its module's if it has one. */
struct listed_symbol {
	__u64 addr;
	__u32 name_size, module_size;	/* with their NULs */
};

/**
 * struct raw_hit - a struct hit as the programs and the kernel log it
 * @value: at the entry, the return address; at the return, the result's register; what a fork tests
 * @function: its cookie's index
 * @entry: at the return, the index of the entry's item in the log.  At the entry in a flat log,
 *	how much deeper the stack is than at the root.  For a fork, 1 if this only says that
 *	it has a breakpoint.
 * @kind: an enum hit_kind.  A HIT_ARGUMENT has those of the entry before it, which has a piece.
 * @arguments: for an entry, HIT_ARGUMENT or HIT_SAVED_ARGUMENT if a struct arguments follows
 * @nr: how many items follow this in the log: those, or branches, newest first
 * @cpu: where it happened
 */
struct raw_hit {
	__u64 value;
	__u32 function;
	__u32 entry;
	__u8 kind;
	__u8 arguments;
	__u16 nr;
	__u32 cpu;
};

/* A function's result, from its register. */
static inline __s64 narrow(__u64 result, enum result_kind kind)
{
	if (kind == RESULT_INT || (kind == RESULT_UNKNOWN && !(result >> 32)))
		return (int)result;
	if (kind == RESULT_UNSIGNED)
		return (__u32)result;

	return kind == RESULT_BOOL ? (__u8)result : result;
}

struct arguments {
	__u64 values[NR_ARGUMENTS];
};

static inline bool has_arguments(const struct raw_hit *hit)
{
	return hit->arguments || hit->kind == HIT_ARGUMENT;
}

union item {
	struct raw_hit hit;
	struct perf_branch_entry branch;
};

/* Each traced thread has a page, and a probe can allocate no more than 4 kB with its header. */
#define PAGE_ITEMS	150
#define MAX_ITEMS	(1024 * 1024)

/*
 * PAGE_FAILED ends a log.  PAGE_INNER has a failure inside a call whose log goes on.  So has a
 * PAGE_DRAFT, but that waits until the program is told.  PAGE_NO_LOG is a failure that has no log,
 * unless it is that of a draft.
 */
enum page_kind { PAGE_MORE, PAGE_DISCARD, PAGE_FAILED, PAGE_INNER, PAGE_DRAFT, PAGE_NO_LOG };

/**
 * struct log_page - the newest items in the log of a thread's system call
 * @head: filled in completely only for a failure.  Its @number is the cookie's index of the
 *	function that has failed, but for a system call without a log.
 * @task: tells threads apart, as their IDs can change
 * @draft: what a draft is known by: its request, or its task.  Or 0.
 * @root: the cookie's index of the function with which the log begins
 * @progress: the thread's
 * @via: an enum via
 * @end: an enum log_end
 * @field: as in a failure_chunk
 * @kind: an enum page_kind
 * @lost: the function ran, but there was no room to keep or to send all of the log
 * @compat: in a PAGE_NO_LOG, that the call is numbered as for a 32-bit program
 * @forks_changed: the tool has changed its kprobes during the call
 * @first: where @items go in the log.  They replace all that was there and after it.
 * @nr: how many there are
 * @items: hits and branches
 */
struct log_page {
	struct head head;
	__u64 task;
	__u64 draft;
	__u32 root;
	__u32 progress;
	__u8 via;
	__u8 end;
	__u8 field;
	__u8 kind;
	bool lost;
	bool compat;
	bool forks_changed;
	__u32 first;
	__u32 nr;
	union item items[PAGE_ITEMS];
};

#endif /* BRANCHSNAP_MESSAGES_H */
