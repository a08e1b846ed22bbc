/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The analysis.  It is a function of a record and an image: it does no I/O, keeps nothing
 * between calls, and needs no kernel.  If it wants debug info that the image lacks, it says so
 * in a struct wishes, and the caller adds that and asks again.
 *
 * From the log of a failed system call to its verdict:
 *
 *	strip.c		takes the tracer's own branches out of a snapshot or a piece
 *	trace.c		joins a log's pieces into a TRACE of the whole system call.  Where
 *			branches were lost, or never recorded, it has a GAP.
 *	nesting.c	does that for a flat log, which does not say where calls end
 *	roots.c		chooses the call that has failed, if that is not the system call
 *	verdict.c	follows the errno from the system call's function down to the one
 *			that made it.  For each of those calls:
 *	waypoints.c	picks out the addresses that it is known to have passed
 *	graph.c		finds all paths through its instructions that fit those
 *	causes.c	sees where each path's result has come from.  For a constant,
 *	judge.c		goes back to the FORK that has decided on it.  It asks
 *	prospects.c	what a fork's other direction could have led to, and
 *	suspects.c	which tests in the source the fork may stand for
 *	keepers.c	goes on where a result has come out of memory
 *	rivals.c	adds what else can have put it in a variable on the stack
 *	plan.c		lists the forks that would tell the remaining causes apart
 *	witnesses.c	adds who has refused, and values.c what the test has looked at
 *
 * senders.c has the verdict for a failure that has a stack in place of a log.
 *
 * For that, outline.h has the source as a flow graph, filing.h ties the code to it, and
 * refusals.h finds the checks in it.
 *
 * A CANDIDATE is a source line that may have decided.  Each step either rules a candidate out
 * or leaves it in, and a verdict is SURE when only one is left.
 */
#ifndef BRANCHSNAP_INFER_H
#define BRANCHSNAP_INFER_H

#include <string.h>

#include "image/image.h"

#define MAX_WISHES	16
#define MAX_BRANCHES	256
#define MAX_NOTES	8
#define MAX_CANDIDATES	64
#define MAX_PLANNED	64
#define MAX_LINES	3
#define MAX_DEPTH	48
#define MAX_VALUES	3

/* The symbols whose debug info the analysis needs.  While there are any, its result is void. */
struct wishes {
	__u64 symbols[MAX_WISHES];
	int nr;
};

/*
 * A source line of a scope in @debug, and the address of an instruction that stands for it.  It
 * @is_vague if it is just the start of a function, and stands for any place there.
 */
struct line {
	const struct debug_chunk *debug;
	__u64 addr;
	int scope, line;
	const char *function, *file;
	bool is_vague;
};

static inline bool is_same_line(const struct line *a, const struct line *b)
{
	return a->file && b->file && a->line == b->line && !strcmp(a->file, b->file);
}

struct branch {
	__u64 from, to;
	enum {
		AFTER_GAP = 1,		/* branches before it are missing */
		AFTER_INTERRUPT = 2,	/* only an interrupt's branches are left out before it */
		IS_INTERRUPT = 4,
		VIA_THUNK = 8,		/* a return through a thunk; @from is just the callee */
		AFTER_CALLEE = 16,	/* a callee's branches are left out before it */
		IS_DETOUR = 32,		/* stands for all that a tracer has done; @from may be 0 */
	} marks;
};

/* Stands for the traced function's caller.  0 can be a real target, and Arch LBR uses -1. */
#define THE_CALLER	(-2ULL)

/**
 * struct branch_list - the traced code's branches, as they are shown
 * @unbroken: all types of branch were recorded, so the code between two of these ran straight
 * @nr: how many there are
 * @nr_notes: how many @notes there are
 * @branch: oldest first
 * @notes: what else is missing or in doubt
 */
struct branch_list {
	bool unbroken;
	int nr, nr_notes;
	struct branch branch[MAX_BRANCHES];
	const char *notes[MAX_NOTES];
};

/* A call that a failure has come back from. */
struct callee {
	__u64 function;
	__s64 result;
};

/*
 * The forks to watch when the call fails again.  @forks can have kprobes, and those with the lowest
 * cost tell most.  @breakpoints are in a function that cannot, and are of use only together.
 */
struct plan {
	struct planned_fork {
		__u64 addr;
		int cost;
	} forks[MAX_PLANNED];
	int nr;
	struct breakpoints {
		__u64 addrs[MAX_BREAKPOINTS];
		int nr;
	} breakpoints;
};

static inline bool has_plan(const struct plan *plan)
{
	return plan->nr || plan->breakpoints.nr;
}

/* The small arguments of the call that has failed, by their places, as in its hits. */
struct request_seen {
	__u32 places[MAX_ARGUMENTS];
	__s64 values[MAX_ARGUMENTS];
	int nr;
};

/* A parameter, or with a "()" in its @name the result of a call, that a test has looked at. */
struct seen_value {
	char name[64];
	__s64 value;
};

/* What has had a part in a refusal.  The names are static, or NULL. */
struct witnesses {
	const char *module;	/* a security module */
	const char *firewall;
	__u64 capabilities;	/* a bit for each that the task was asked for, and lacks */
	bool in_walk;		/* the errno has come out of the lookup of a path */
};

/**
 * struct verdict - why a system call has failed
 * @candidates: best first.  With one, the verdict is sure.  With none, there is a @reason.
 * @nr_candidates: how many those are
 * @because: the earlier tests that had to fail too, if the best candidate is a last chance
 * @nr_because: how many those are
 * @tested_by: if the candidates gave another result, the caller's test that made the errno
 * @reason: why there is no line
 * @returns: the calls that the failure has come back from, innermost first
 * @depth: how many those are
 * @witnesses: those of the best candidate
 * @values: its operands, as far as they are known
 * @nr_values: how many those are
 * @is_place: the candidates are no tests, but statements that set the error or send the signal
 * @watched: the log has the directions of some forks
 * @chain_guessed: the innermost of @returns may not be where the failure has come from
 * @request: what was asked of the kernel
 * @plan: what would settle the verdict.  It is empty if nothing would, or that is sure.
 * @proof: the branches from just before the best candidate back out to the system call
 */
struct verdict {
	struct line candidates[MAX_CANDIDATES];
	int nr_candidates;
	struct line because[MAX_LINES];
	int nr_because;
	struct line tested_by;
	const char *reason;
	struct callee returns[MAX_DEPTH];
	int depth;
	struct witnesses witnesses;
	struct seen_value values[MAX_VALUES];
	int nr_values;
	bool is_place, watched, chain_guessed;
	struct request_seen request;
	struct plan plan;
	struct branch_list proof;
};

/* What the analysis needs to know of a capture's session. */
struct setting {
	const struct image *image;
	enum mode mode;
	__u64 filter;
	bool held, flat;
	const char *no_kernel_branches, *no_user_branches;	/* why, or NULL */
};

/* verdict.c */

void explain_failure(const struct setting *setting, const struct failure_chunk *failure,
		     struct verdict *verdict, struct wishes *wishes);

/* plan.c */

bool narrows(const struct verdict *verdict, const struct verdict *earlier);

/* trace.c */

__u64 fingerprint_of(const struct setting *setting, const struct failure_chunk *failure);

/* snapshot.c */

void explain_snapshot(const struct setting *setting, const struct snapshot_chunk *snapshot,
		      struct branch_list *list);
void add_note(struct branch_list *list, const char *note);

/* listing.c */

/* A test or a call that ran before the branch number @branch.  With @or_else, it may have. */
struct listed_line {
	int branch;
	bool or_else;
	struct line line;
};

struct listing {
	struct listed_line *lines;
	int nr;
};

void list_lines(const struct image *image, const struct branch_list *list, struct listing *listing,
		struct wishes *wishes);

#endif /* BRANCHSNAP_INFER_H */
