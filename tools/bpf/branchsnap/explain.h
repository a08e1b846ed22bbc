/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the log of a failed system call to the CHECK: the test that made it fail.
 *
 *	trace.c		joins the log's pieces into a TRACE: the steps of the whole
 *			system call.  Where branches were lost, it has a GAP.
 *	route.c		picks one call's ROUTE out of the trace: the waypoints that
 *			it is known to have passed in its own function
 *	ways.c		finds each WAY: a run through the function's instructions
 *			that fits the route.  A gap can allow several.
 *	decide.c	goes back along the ways to the CAUSE of the call's result
 *	explain.c	does the same, from the route on, in each callee that is a
 *			cause, until it has the ANSWER for the system call
 *	lines.c		finds the source lines of the answer's checks
 */
#ifndef BRANCHSNAP_EXPLAIN_H
#define BRANCHSNAP_EXPLAIN_H

#include "machine.h"

#define MAX_CAUSES	8
#define MAX_LINES	3
#define MAX_DEPTH	48
#define MAX_BYPASSES	12

#define REASON_GAP \
	"an interrupt, or code without probes, has overwritten the branches that would tell"

/**
 * struct step - something that the task did
 * @kind: STEP_GAP hides only branches.  STEP_BLIND can hide calls of probed functions too.
 * @from: a branch's source, or the return address of a call
 * @to: a branch's target, or the function that was called
 * @other: for a STEP_ENTRY, the index of its STEP_RETURN, and the reverse
 * @result: for a STEP_RETURN, what the function has returned
 * @unimportant: for a STEP_RETURN, that all steps since its entry are left out
 * @looked_at: for a STEP_ENTRY, that @argument has been worked out
 * @argument: if the function has returned one of its arguments, that register, or else -1
 */
struct step {
	enum { STEP_BRANCH, STEP_GAP, STEP_BLIND, STEP_ENTRY, STEP_RETURN } kind;
	__u64 from, to;
	int other;
	__s64 result;
	bool unimportant, looked_at;
	int argument;
};

struct trace {
	struct step *steps;
	int nr;
	bool recorded;		/* false if the log has no branches at all */
};

bool trace_of(struct trace *trace, const union item *log, int nr);

/**
 * struct call - one call of a function
 * @function: its address, or 0 if that is not known
 * @site: the address of the instruction that made it
 * @first: its first step in the trace
 * @end: one past its last step.  Unless @probed, the range may include other calls' steps.
 * @probed: a probe has seen it, and has given its @result
 * @unimportant: its steps are left out
 * @result: what it has returned
 */
struct call {
	__u64 function, site;
	int first, end;
	bool probed, unimportant;
	__s64 result;
};

struct call call_at(const struct trace *trace, int entry);

/**
 * struct waypoint - an address that a call has passed in its own function
 * @kind: what it did there.  WAY_PLACE only says that it was there.  WAY_END is a
 *	return or a tail call.
 * @from: the address.  0 for a WAY_END that is in a gap.
 * @to: where it went, if that is known
 * @straight: it took no branch since the last waypoint
 * @blind: a gap since the last waypoint may hide calls of probed functions
 * @shortened: turns of a loop are left out after it
 * @step: how far the trace had come
 * @call: the index of the callee in the route's calls, or -1
 */
struct waypoint {
	enum { WAY_PLACE, WAY_BRANCH, WAY_CALL, WAY_EXCEPTION, WAY_END } kind;
	__u64 from, to;
	bool straight, blind, shortened;
	int step;
	int call;
};

struct route {
	bool interrupted;	/* a gap hides an interrupt, which may have been a fault */
	const struct trace *trace;
	struct call call;
	struct waypoint *points;
	struct call *calls;
	int nr_points, nr_calls;
};

void route_of(struct route *route, const struct trace *trace, const struct call *call);
int add_call(struct route *route, struct call call);
void free_route(struct route *route);

/* How far a way has come, and what is known there.  Compared as bytes, so it has no padding. */
struct state {
	__u64 pc;
	__s64 point;		/* the next waypoint */
	struct machine machine;
};

/* An EDGE is one direction out of a fork.  @fork is NULL at the function's start. */
struct edge {
	struct fork *fork;
	bool taken;
};

/* A FORK is where a way could have gone in another direction: a test, or an access that faults. */
struct fork {
	struct state state;
	struct edge *edges;	/* those that lead to it */
	int nr_edges;
	int visited[2];		/* for each edge out, decide.c's last round on it */
};

/* The end of a way: its last edge, and what the function returns there. */
struct ending {
	struct edge edge;
	struct value result;
};

/* All the ways through one call, as a graph of forks.  @known finds a fork by its state. */
struct ways {
	struct route *route;
	struct fork **forks;
	struct ending *endings;
	int nr_forks, nr_endings;
	void *known;
	long budget;
	bool incomplete;	/* there are ways that could not be followed */
};

/**
 * struct goal - what to look for on the ways that a function did not take
 * @result: if not NULL, look for a return of any other value
 * @success: with @result, that value must not be a constant errno either
 * @avoid: with @success, the way must not pass this address, nor just pass on a callee's error
 * @pc: without @result, look for this address
 * @suspects: a bit for each of the machine's values that must not be a constant errno at @pc
 */
struct goal {
	const struct value *result;
	bool success;
	__u64 avoid, pc;
	__u64 suspects;
};

void find_ways(struct ways *ways, struct route *route);
bool could_reach(const struct route *route, struct edge instead_of, const struct goal *goal);
const struct value *tested_at(const struct fork *fork);
void free_ways(struct ways *ways);

/**
 * struct cause - why a function has returned its result
 * @kind: CAUSE_CHECK: a test chose the result.  CAUSE_CALLEE: it is a callee's, passed on.
 *	CAUSE_REFUSAL: a loop asked several callees, and this is one that failed.
 *	CAUSE_ALWAYS: the function returns nothing else.  CAUSE_MEMORY: the result came
 *	from memory, where it cannot be followed.
 * @addr: the address of the check's branch, or of the instruction that makes the result
 * @call: the callee whose result is tested or passed on, or -1
 * @point: the next waypoint
 * @before: the last two stretches of straight code that ran up to the check, newest first
 * @bypasses: each an earlier @test whose other direction leads past the @next one to a success
 */
struct cause {
	enum { CAUSE_CHECK, CAUSE_CALLEE, CAUSE_REFUSAL, CAUSE_ALWAYS, CAUSE_MEMORY } kind;
	__u64 addr;
	int call, point;
	struct stretch { __u64 start, end; } before[2];
	struct bypass { __u64 test, next; } bypasses[MAX_BYPASSES];
	int nr_bypasses;
};

/* What a function is known to have returned. */
struct outcome {
	bool known, is_errno;
	__s64 result;
};

const char *decide(struct route *route, struct outcome outcome, struct cause *causes, int *nr);

/**
 * struct answer - why a system call has failed
 * @checks: the checks that may have decided it, best first
 * @nr_checks: if 0, there is a @reason
 * @reason: why no check is known
 * @test: if @checks are in a callee with another result, the caller's test that made the errno
 * @chain: the calls that the failure has come back from, innermost first
 * @depth: how many those are
 * @path: the PROOF: the branches from just before the check back out to the system call
 */
struct answer {
	struct cause checks[MAX_CAUSES];
	int nr_checks;
	const char *reason;
	struct cause test;
	struct call chain[MAX_DEPTH];
	int depth;
	struct path path;
};

void explain(struct answer *answer, const struct trace *trace, __s64 result);

/* A source line, in the function of frame number @frame of @place. */
struct line {
	const struct place *place;
	int frame;
	const char *function, *file;
	int line;
};

struct line line_at(__u64 addr);
int lines_of(const struct cause *check, struct line *lines);

/* report.c */

/* A failed system call.  @count includes its repeats, and @order is higher for newer ones. */
struct failure {
	struct head head;
	char syscall[64];
	unsigned long count, order;
	struct answer answer;
};

void report_failure(struct failure *failure);

/* answer.c */

void print_failure(struct failure *failure, bool briefly);

#endif /* BRANCHSNAP_EXPLAIN_H */
