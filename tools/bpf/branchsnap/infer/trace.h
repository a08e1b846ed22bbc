/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a task did in one system call, and the part of that which belongs to one call.
 */
#ifndef BRANCHSNAP_TRACE_H
#define BRANCHSNAP_TRACE_H

#include "infer/function.h"

/* trace.c */

/**
 * struct step - something that the task did
 * @kind: STEP_GAP hides only branches.  STEP_BLIND can hide calls of probed functions too.
 * @from: a branch's source, the return address of a call, or a fork that was watched
 * @to: a branch's target, the function that was called, or where an indirect jump went
 * @other: for a STEP_ENTRY, the index of its STEP_RETURN, and the reverse
 * @result: for a STEP_RETURN, what the function has returned; for a STEP_FORK, its direction
 * @arguments: for a STEP_ENTRY, the first of those that a probe has seen, or NULL
 * @is_tail_call: for a STEP_ENTRY, that the function was jumped to from one with a probe
 * @unseen: for a STEP_RETURN, that no probe has seen it
 * @unimportant: for a STEP_RETURN, that all steps since its entry are left out
 * @looked_at: for a STEP_ENTRY, that @argument has been worked out
 * @argument: if the function has returned one of its arguments, that register.  LOADED if it has
 *	only loaded its result from memory.  Or else -1.
 * @round: for a STEP_ENTRY, the last search of the trace that has come to it
 */
struct step {
	enum { STEP_BRANCH, STEP_GAP, STEP_BLIND, STEP_ENTRY, STEP_RETURN, STEP_FORK } kind;
	__u64 from, to;
	int other;
	__s64 result;
	const struct hit *arguments;
	bool is_tail_call, unseen, unimportant, looked_at;
	int argument, round;
};

#define LOADED		(-2)

struct trace {
	struct step *steps;
	int nr;
	bool recorded;		/* false if it has no branches at all */
	bool full;		/* all pieces were recorded, and no argument */
	bool filtered;		/* some were left out, as they were recorded with another filter */
	bool watched;		/* it has forks */
	bool flat;		/* a call may seem to be inside the one before it */
	int round;		/* counts the searches for an errno in memory */
	int sink;		/* the STEP_ENTRY of the sink in which the log ends, or 0 */
	struct breakpoints armed;
};

#define MAX_NESTING	256

struct step *add_step(struct trace *trace, int kind, __u64 from, __u64 to);
void add_entry(struct trace *trace, const struct image *image, const struct hit *hit);
struct step *add_return(struct trace *trace, int entry, __s64 result);
void add_fork(struct trace *trace, const struct hit *hit);
void note_armed(struct trace *trace, const struct hit *hit);
bool has_fork_of(const struct image *image, __u64 function, __u64 fork);
bool trace_of(struct trace *trace, const struct setting *setting,
	      const struct failure_chunk *failure);

/**
 * struct call - one call of a function
 * @function: its address, or 0 if that is not known
 * @site: the address of the instruction that made it
 * @first: its first step in the trace
 * @end: one past its last step.  Unless @probed, the range may include other calls' steps.
 * @probed: a probe has seen it begin
 * @returned: and end.  Otherwise, it is only presumed to have given the result that is explained.
 * @has_result: its @result is known
 * @unimportant: its steps are left out
 * @has_no_errno: by its type it returns none, so a -1 is something else
 * @studied: its code has been searched for its result
 * @doubtful: that search has left other results possible
 * @alone: it has no probe, but no other call of that function is among its steps
 * @given: a path has come to it, and has left @arguments
 * @made: a path has made it
 * @handed: a path has put its result in memory, or has given that to a callee
 * @result: what it has returned
 * @unknown: an instruction that may have stored any value where its errno was found, or 0
 * @sink: NULL, or the entry of a sink.  The call then ends in a call of that, not in a return.
 * @ends: how it has given its result to that.  With END_REACHES, the result is REACHED.
 * @arguments: if no probe has seen any, those on which all of the caller's paths agree
 */
struct call {
	__u64 function, site;
	int first, end;
	bool probed, returned, has_result, unimportant, has_no_errno;
	bool studied, doubtful, alone, given, made, handed;
	__s64 result;
	__u64 unknown;
	const struct step *sink;
	enum log_end ends;
	struct hit arguments[MAX_ARGUMENTS + 1];
};

/* No function returns this errno. */
#define REACHED		(-MAX_ERRNO)

struct call call_at(const struct trace *trace, int entry);

static inline bool has_returned(const struct call *call, __s64 error)
{
	return call->has_result && !call->unimportant && !call->has_no_errno && is_errno(error) &&
	       (int)call->result == error;
}

/* nesting.c */

bool nest_flat_log(struct trace *trace, const struct image *image,
		   const struct failure_chunk *failure);

/* waypoints.c */

/**
 * struct waypoint - an address that a call has passed in its own function
 * @kind: what it did there.  AT_PLACE only says that it was there.  AT_END is a return or
 *	a tail call.  AT_FORK is a fork that was watched.
 * @from: the address.  0 for an AT_END that is in a gap.
 * @to: where it went, if that is known
 * @straight: it took no branch since the last waypoint
 * @blind: a gap since the last waypoint may hide calls of probed functions
 * @shortened: turns of a loop are left out after it
 * @taken: for an AT_FORK, the outcome of its condition
 * @step: how far the trace had come
 * @call: the index of the callee in the visit's calls, or -1
 */
struct waypoint {
	enum { AT_PLACE, AT_BRANCH, AT_CALL, AT_EXCEPTION, AT_FORK, AT_END } kind;
	__u64 from, to;
	bool straight, blind, shortened, taken;
	int step;
	int call;
};

/* Each hit of a WATCHED fork is a waypoint.  A path that comes to it without one is CUT there. */
enum { WATCHED = 1, WATCHED_CUT = 2 };

/*
 * A cell is at @offset from the arguments in @holders, and if @shared at @field from others.  A
 * function's @own variable is at that offset on its stack.  A @blind search has no log to go by.
 */
struct cell {
	__u64 holders;
	int offset, field;
	bool shared, own, blind;
};

/* A VISIT is one call as its own function has seen it: its waypoints, and the calls it made. */
struct visit {
	struct inquiry *inquiry;
	struct function *function;
	struct call call;
	bool interrupted;	/* a gap hides an interrupt, which may have been a fault */
	bool missed;		/* its own probe has not fired, so those of its callees have not */
	bool adrift;		/* its steps cannot be told from those of other calls */
	__u8 *watched;		/* WATCHED_* for each instruction, or NULL */
	const struct outcome *outcome;	/* what it has returned, or NULL */
	const struct cell *cell;	/* that whose accesses are noted, or NULL */
	const struct call *supposed;	/* the callee whose result is being tried out, or NULL */
	struct waypoint *points;
	struct call *calls;
	int nr_points, nr_calls;
};

void visit_of(struct visit *visit, struct inquiry *inquiry, const struct call *call);
int add_call(struct visit *visit, struct call call);
bool call_beneath(const struct inquiry *inquiry, const struct call *call, int entry,
		  struct call *callee);
bool call_from(struct visit *visit, const struct insn *insn, struct call *call);
void free_visit(struct visit *visit);

#endif /* BRANCHSNAP_TRACE_H */
