/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs and the rest of capture/ agree on.  format.h defines the words.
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

/**
 * union cookie - what a probe knows of its function or tracepoint
 * @index: in probes[], or in functions[] when logs are kept
 * @kind: an enum result_kind
 * @root: an enum root
 * @resume: the low half of the address at which the function goes on after ftrace's call
 */
union cookie {
	struct {
		__u32 index:24, kind:4, root:4;
		__u32 resume;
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
 * @plain_snapshots: a return of an errno gets what is left of its piece without a hold
 * @user_branches: threads keep their last user branches, in case a signal kills them
 * @task_events: the recorder runs by perf events on the traced tasks
 * @whole_system: tasks without a mark are traced
 * @syscalls: system calls are traced, and not named functions
 * @searches_path: the command is looked for along PATH
 * @wanted: an errno, or WANT_*
 * @tracer: an enum tracer
 * @tag: the config1 of our perf events for TRACER_PERF
 * @saved_at: the offsets of a system call's arguments in pt_regs
 */
struct settings {
	bool have_holds;
	bool kernel_branches;
	bool plain_snapshots;
	bool user_branches;
	bool task_events;
	bool whole_system;
	bool syscalls;
	bool searches_path;
	int wanted;
	int tracer;
	__u64 tag;
	__u16 saved_at[NR_ARGUMENTS];
};

enum message_type {
	MESSAGE_CALL, MESSAGE_SIGNAL, MESSAGE_PAGE, MESSAGE_LOAD, MESSAGE_UNLOAD, MESSAGE_CPU,
	MESSAGE_NO_EVENTS
};

/**
 * struct head - the start of each message
 * @type: an enum message_type
 * @pid: the process
 * @tid: the thread
 * @number: that of the probe, the signal, the system call, the unload or the CPU
 * @result: what the call has returned; for a signal, where the thread was
 * @comm: the thread's name
 */
struct head {
	__u32 type;
	__u32 pid;
	__u32 tid;
	__u32 number;
	__s64 result;
	char comm[16];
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
 * struct raw_hit - a struct hit as the programs log it
 * @value: at the entry, the return address; at the return, the result; what a fork tests
 * @function: its cookie's index
 * @entry: at the return, the index of the entry's item in the log.  At the entry in a flat log,
 *	how much deeper the stack is than at the root.  For a fork, 1 if this only says that
 *	it has a breakpoint.
 * @kind: an enum hit_kind
 * @arguments: HIT_ARGUMENT or HIT_SAVED_ARGUMENT if a struct arguments follows, or else 0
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

struct arguments {
	__u64 values[NR_ARGUMENTS];
};

union item {
	struct raw_hit hit;
	struct perf_branch_entry branch;
};

/* Each traced thread has a page, and a probe can allocate no more than 4 kB with its header. */
#define PAGE_ITEMS	156
#define MAX_ITEMS	(1024 * 1024)

/*
 * PAGE_FAILED ends a log.  PAGE_INNER has the failure of a named function inside another, whose
 * log goes on.  PAGE_NO_LOG is a failure for which there is none.
 */
enum page_kind { PAGE_MORE, PAGE_DISCARD, PAGE_FAILED, PAGE_INNER, PAGE_NO_LOG };

/**
 * struct log_page - the newest items in the log of a thread's system call
 * @head: filled in completely only for a failure.  Its @number is the cookie's index of the
 *	function that has failed, but for a system call without a log.
 * @task: tells threads apart, as their IDs can change
 * @root: the cookie's index of the function with which the log begins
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
	__u32 root;
	__u8 kind;
	bool lost;
	bool compat;
	bool forks_changed;
	__u32 first;
	__u32 nr;
	union item items[PAGE_ITEMS];
};

#endif /* BRANCHSNAP_MESSAGES_H */
