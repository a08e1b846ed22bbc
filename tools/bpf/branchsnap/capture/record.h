/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs and the tool agree on.
 *
 * The RECORDER is the CPU's ring of its last taken branches, and a SNAPSHOT is a copy of
 * its entries.  In a HOLD, the kernel stops the recorder as soon as a probe fires, so that
 * the tracer's branches do not overwrite those of the traced code.  A RECORD is a message
 * to the tool in the BPF ring buffer.
 *
 * A HIT is a probe firing at a function's entry or return, and its PIECE is the branches
 * since the previous hit.  The LOG of a system call is its hits, each followed by its
 * piece.  A log is kept and sent in parts, called PAGES.  A call is UNIMPORTANT if its
 * result cannot explain a failure: see is_important().
 */
#ifndef BRANCHSNAP_RECORD_H
#define BRANCHSNAP_RECORD_H

#include <linux/perf_event.h>
#include <linux/types.h>
#include <stdbool.h>

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define MAX_ENTRIES	64
#else
#define MAX_ENTRIES	32
#endif

#define MAX_ERRNO	4095
#define MAX_PIDS	(4 << 20)
#define CODE_CHUNK	4096

/* BPF_F_BRANCH_SNAPSHOT_TRIGGER, which installed headers may lack. */
#define SNAPSHOT_TRIGGER	1

#define PRIVILEGES	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)
#define ANY_KERNEL	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL)

/* How to read a function's result.  RESULT_UNKNOWN is for a function without BTF. */
enum result_kind {
	RESULT_NONE, RESULT_BOOL, RESULT_UNSIGNED, RESULT_INT, RESULT_LONG, RESULT_POINTER,
	RESULT_UNKNOWN
};

/* Which results the user wants.  A positive value asks for that one errno. */
enum { WANT_ERRORS = 0, WANT_ALL = -1, WANT_ZERO = -2 };

/* A ROOT is the function of a system call.  It is logged only if the user wants that call. */
enum root { ROOT_NONE, ROOT_LOGGED, ROOT_IGNORED };

/**
 * union cookie - what a probe knows of its function or tracepoint
 * @index: in the tool's probes[], or in functions[] when system calls are traced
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

/* A process's MARK says whether it is traced.  All IDs are those of the tool's PID namespace. */
enum mark { MARK_NONE, MARK_IGNORE, MARK_BEFORE_EXEC, MARK_FOLLOW };

struct settings {
	bool have_holds;
	bool finds_lines;
	bool whole_system;
	bool explain;
	bool searches_path;
	int wanted;
};

enum record_type { RECORD_CALL, RECORD_SIGNAL, RECORD_LOG };

/**
 * struct head - the start of each record
 * @type: an enum record_type
 * @pid: the process
 * @tid: the thread
 * @number: that of the probe, the signal or the system call
 * @result: what the call has returned; for a signal, where the thread was
 * @filter: what the recorder ran with, or 0 if it was off or the kernel does not say
 * @comm: the thread's name
 */
struct head {
	__u32 type;
	__u32 pid;
	__u32 tid;
	__u32 number;
	__s64 result;
	__u64 filter;
	char comm[16];
};

/* A call of a named function, a tracepoint or a deadly signal. */
struct record {
	struct head head;
	/* Newest first, and zero after the last. */
	struct perf_branch_entry entries[MAX_ENTRIES];
};

enum hit_kind { HIT_ENTRY, HIT_RETURN, HIT_UNIMPORTANT_RETURN };

/**
 * struct hit - a function's entry or return in the log of a system call
 * @value: at the entry, the return address; at the return, the result
 * @function: its cookie's index
 * @entry: at the return, the index of the entry's hit in the log
 * @kind: an enum hit_kind.  The hits inside an unimportant call are left out of the log.
 * @nr: how many branches follow this in the log, newest first
 */
struct hit {
	__u64 value;
	__u32 function;
	__u32 entry;
	__u32 kind;
	__u32 nr;
};

union item {
	struct hit hit;
	struct perf_branch_entry branch;
};

/* Big enough for most system calls, as a full page is sent even if the call then succeeds. */
#define PAGE_ITEMS	2048

enum page_kind { PAGE_MORE, PAGE_FAILED, PAGE_DISCARD };

/**
 * struct log_page - the newest items in the log of a thread's system call
 * @head: filled in completely only in a PAGE_FAILED, which ends the log
 * @task: tells threads apart, as their IDs can change
 * @kind: an enum page_kind
 * @lost: there was no room to keep or to send an earlier page
 * @compat: in a page without items, that the call is numbered as for a 32-bit program
 * @first: where @items go in the log.  They replace all that was there and after it.
 * @nr: how many there are
 * @items: hits and branches
 */
struct log_page {
	struct head head;
	__u64 task;
	__u32 kind;
	__u16 lost;
	__u16 compat;
	__u32 first;
	__u32 nr;
	union item items[PAGE_ITEMS];
};

static inline bool is_errno(__s64 result)
{
	return result < 0 && result >= -MAX_ERRNO;
}

static inline bool is_kernel(__u64 addr)
{
	return (__s64)addr < 0;
}

#endif /* BRANCHSNAP_RECORD_H */
