/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Capturing: probes on the running kernel, and the chunks that say what they have seen.
 *
 * A thread of capture/, the DRAIN, turns the messages of the BPF programs into chunks and queues
 * them.  It never waits for the caller, who may take the chunks as slowly as it likes.  When the
 * queue is full, the drain leaves out logs and then records, and counts those.
 *
 * Tracing ends when the traced processes have gone, when there are enough records, or at
 * capture_stop().  The drain then takes the probes away, and queues a CHUNK_END.
 * A process can make one capture.
 */
#ifndef BRANCHSNAP_CAPTURE_H
#define BRANCHSNAP_CAPTURE_H

#include <sys/types.h>

#include "format/format.h"

/**
 * struct request - what to capture
 * @argv: the tool's command line, for the session
 * @names: of system calls, functions or tracepoints
 * @nr_names: how many those are
 * @pids: the processes to trace, with their descendants.  With none, the whole system is traced.
 * @nr_pids: how many those are
 * @cgroup: trace only the tasks in this one and below it, unless it is NULL
 * @command: the first process is about to exec this program
 * @user_stacks: a CHUNK_STACK is to come before each failure
 * @again: each further process will do so after capture_again().  When one has gone, the
 *	drain queues a CHUNK_RUN, and does not end the tracing.
 * @mode: MODE_RETURN also stands for MODE_SYSCALLS, as only the kernel can tell from @names
 * @wanted: an errno, or WANT_*
 * @count: stop after this many records of a run, unless it is 0
 * @filter: a branch_sample_type, in which the types or the privilege levels may be left out
 */
struct request {
	char **argv;
	char **names;
	int nr_names;
	const pid_t *pids;
	int nr_pids;
	const char *cgroup, *command;
	bool user_stacks, again;
	enum mode mode;
	int wanted;
	unsigned long count;
	__u64 filter;
};

/**
 * struct backlog - the chunks that are waiting
 * @nr: how many there are
 * @bytes: the memory that they take
 * @waited_ms: how long ago the queue was last empty
 * @quiet_ms: how long ago it got something other than a repeat, up to @waited_ms
 * @ended: the last one ends the capture, or a run
 */
struct backlog {
	size_t nr, bytes;
	long waited_ms, quiet_ms;
	bool ended;
};

/* What a capture's records are: snapshots, or failures whose logs have all branches, or not. */
enum yield { YIELD_SNAPSHOTS, YIELD_BRANCHES, YIELD_CALLS };

/* A fork to watch: its real address, its object's number, its code, and by what means. */
struct fork_site {
	__u64 addr;
	__u32 object;
	const __u8 *code;
	size_t size;
	bool breakpoint;
};

/* Start tracing, or die with the reason. */
enum yield capture_start(const struct request *request);
/* Trace the next process of the request, and no other. */
void capture_again(void);
/* Watch just these @forks.  Return: how many of those the kernel has allowed. */
int capture_watch(const struct fork_site *forks, int nr);
/* May be called from a signal handler, and more than once. */
void capture_stop(void);

/* Becomes readable when a chunk comes to an empty queue, or tracing ends. */
int capture_fd(void);
/* Also makes capture_fd() unreadable again. */
struct backlog capture_backlog(void);
/* Return: the oldest chunk, which the caller frees, or NULL if none is waiting. */
struct chunk *capture_next(void);

#endif /* BRANCHSNAP_CAPTURE_H */
