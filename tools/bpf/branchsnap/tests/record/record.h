/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Recording a toy kernel: what capture/ would have made of its system calls, had it been a
 * real one.  Addresses are the toy kernel's own until they go into a chunk.
 */
#ifndef TESTS_RECORD_H
#define TESTS_RECORD_H

#include "arch/arch.h"
#include "format/format.h"

/**
 * struct toy_symbol - a symbol of the toy kernel's code
 * @name: its name
 * @addr: its start
 * @size: the distance to the next one, as kallsyms gives it
 * @resume: the offset of its local entry
 * @kind: of its result
 * @probed: it has a probe
 * @written: how much of it the capture has so far
 */
struct toy_symbol {
	const char *name;
	__u64 addr;
	__u32 size, resume;
	enum result_kind kind;
	bool probed;
	enum { NOT_YET, WITHOUT_CODE, WITH_CODE } written;
};

/* The last of @symbols is the tracer's trampoline, which has no code. */
struct vmlinux {
	const struct arch *arch;
	const __u8 *code, *id;
	__u64 start, end, stext;
	int id_size, nr_symbols;
	struct toy_symbol *symbols;
};

/* vmlinux.c */

void load_vmlinux(struct vmlinux *vmlinux, const char *path);
struct toy_symbol *toy_symbol_at(const struct vmlinux *vmlinux, __u64 addr);
void toy_insn_at(const struct vmlinux *vmlinux, __u64 addr, struct insn *insn);

/* stepper.c */

struct stepper {
	const struct vmlinux *vmlinux;
	FILE *steps, *registers;
	__u64 next;
};

/*
 * @insn has gone to @to.  If it is a return, @result is in the register for results.  A
 * conditional branch comes even if it has @fallen through.
 */
struct taken_branch {
	struct insn insn;
	__u64 to, result;
	bool fallen;
};

void start_stepper(struct stepper *stepper, const struct vmlinux *vmlinux, const char *path);
bool next_branch(struct stepper *stepper, struct taken_branch *branch);

/* tracer.c */

#define MAX_HITS	4096
#define MAX_NESTING	64

/* A call that has not returned.  @hit is that of its entry, or -1 if it has no probe. */
struct open_call {
	__u64 returns_to;
	int hit, stack;
	bool is_tail_call;
};

/*
 * What the machine has: a recorder; one that another user has set to calls and returns; only probes
 * on entries and returns; or only those on entries.
 */
enum means { ALL_BRANCHES, CALLS_ONLY, NO_RECORDER, FLAT };

/**
 * struct tracer - the probes and the recorder
 * @vmlinux: what they trace
 * @ring_size: how many entries a piece can have
 * @means: what there is to trace with
 * @watched: for each byte of code, that a fork there has a kprobe
 * @ring: the entries since the last hit, newest first
 * @nr_ring: how many those are
 * @calls: the stack
 * @depth: its size
 * @probed_depth: how many of those calls have a probe
 * @hits: the log of the current system call
 * @pieces: the piece of each hit
 * @nr_hits: how many those are
 * @is_request: the system call stands for a request of io_uring.  A real log keeps all calls once
 *	the request has an errno.  Here, those with "early" in their name have ended before that.
 */
struct tracer {
	const struct vmlinux *vmlinux;
	int ring_size;
	enum means means;
	bool *watched;
	struct branch_entry ring[MAX_SNAPSHOT];
	int nr_ring;
	struct open_call calls[MAX_NESTING];
	int depth, probed_depth;
	struct hit hits[MAX_HITS];
	struct branch_entry pieces[MAX_HITS][MAX_SNAPSHOT];
	int nr_hits;
	bool is_request;
};

bool trace_branch(struct tracer *tracer, const struct taken_branch *branch);

/* chunks.c */

void write_start(const struct tracer *tracer, bool again);
void write_failure(const struct tracer *tracer, int number, const char *syscall);
void write_run(void);
void write_end(void);

#endif /* TESTS_RECORD_H */
