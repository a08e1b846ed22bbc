/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the log of a failed system call to the check that made it fail.
 *
 *	trace.c		joins the log's pieces into a TRACE: the steps of the whole call
 *	route.c		picks one call's ROUTE out of it: the waypoints in its own code
 *	ways.c		runs its code along every WAY that fits them; gaps allow several
 *	decide.c	goes back along those to the CAUSE of its result
 *	explain.c	follows causes into callees, down to the ANSWER
 *	lines.c		finds the answer's source lines
 */
#ifndef BRANCHSNAP_EXPLAIN_H
#define BRANCHSNAP_EXPLAIN_H

#include "machine.h"

#define MAX_CAUSES	8
#define MAX_LINES	3
#define MAX_DEPTH	48

#define REASON_GAP \
	"an interrupt, or code without probes, has overwritten the branches that would tell"

/**
 * struct step - something that the task did
 * @kind: a STEP_BLIND gap can also hide calls of functions that have probes
 * @from: a branch's source, or the return address of a call
 * @to: a branch's target, or the function that was called
 * @other: for a STEP_ENTRY, the index of its STEP_RETURN, and the reverse
 * @result: for a STEP_RETURN, what the function has returned
 * @unimportant: for a STEP_RETURN, that all steps since its entry are left out
 * @looked_at: for a STEP_ENTRY, that @argument has been worked out
 * @argument: the register in which the function was given its result, or -1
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
	bool recorded;		/* if not, it has only entries, returns and gaps */
};

bool trace_of(struct trace *trace, const union item *log, int nr);

/**
 * struct call - one call of a function
 * @function: its address, or 0 if that is not known
 * @site: the address of the instruction that made it
 * @first: its first step in the trace
 * @end: one more than its last.  Without a probe, the range may have others' steps too.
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
 * struct waypoint - a place that a call has passed in its own function
 * @kind: what it did there.  WAY_END is a return, or a jump to a callee.
 * @from: the place.  0 for a WAY_END that is in a gap.
 * @to: where it went, if that is known
 * @straight: it took no branch since the last waypoint
 * @blind: it may have called any function since then
 * @shortened: turns of a loop are left out after it
 * @step: how far the trace had come
 * @call: the index of the callee, or -1
 */
struct waypoint {
	enum { WAY_PLACE, WAY_BRANCH, WAY_CALL, WAY_EXCEPTION, WAY_END } kind;
	__u64 from, to;
	bool straight, blind, shortened;
	int step;
	int call;
};

struct route {
	bool interrupted;	/* in a gap, by something that may have been a fault */
	const struct trace *trace;
	struct call call;
	struct waypoint *points;
	struct call *calls;
	int nr_points, nr_calls;
};

void route_of(struct route *route, const struct trace *trace, const struct call *call);
int add_call(struct route *route, struct call call);
void free_route(struct route *route);

/* A function at some point of its way.  Compared as bytes, so it has no padding. */
struct state {
	__u64 pc;
	__s64 point;		/* the next waypoint */
	struct machine machine;
};

/* One direction out of a fork.  It has no @fork at the function's start. */
struct edge {
	struct fork *fork;
	bool taken;
};

/* Where a way could have gone on in another direction: a test, or an access that can fault. */
struct fork {
	struct state state;
	struct edge *edges;	/* those that lead to it */
	int nr_edges;
	int visited[2];		/* for decide.c */
};

struct ending {
	struct edge edge;
	struct value result;
};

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
 * @result: if not NULL, a return of anything else
 * @success: with @result: of anything that is not surely an errno either
 * @pc: otherwise, this address
 * @suspects: if not 0, there: no errno in any of these values, a bit for each
 */
struct goal {
	const struct value *result;
	bool success;
	__u64 pc;
	__u64 suspects;
};

void find_ways(struct ways *ways, struct route *route);
bool could_reach(const struct route *route, struct edge instead_of, const struct goal *goal);
const struct value *tested_at(const struct fork *fork);
void free_ways(struct ways *ways);

/**
 * struct cause - why a function has returned what it has
 * @kind: a check; a callee's result, passed on; one of the callees that a loop has
 *	asked in vain; the function returns nothing else; or the result is in memory
 * @addr: of the check's branch, or of the instruction that makes the result
 * @call: the callee whose result is tested or passed on, or -1
 * @point: the next waypoint
 * @before: the code that is known to have run up to the check: its last stretch, and the one before
 */
struct cause {
	enum { CAUSE_CHECK, CAUSE_CALLEE, CAUSE_REFUSAL, CAUSE_ALWAYS, CAUSE_MEMORY } kind;
	__u64 addr;
	int call, point;
	struct stretch { __u64 start, end; } before[2];
};

/* What a function is known to have returned. */
struct outcome {
	bool known, is_errno;
	__s64 result;
};

const char *decide(struct route *route, struct outcome outcome, struct cause *causes, int *nr);

/**
 * struct answer - why a system call has failed
 * @checks: the possible ones, best first
 * @nr_checks: if 0, there is a @reason
 * @reason: why it is not known
 * @test: if @checks are in a callee that returns something else, the test that made the errno
 * @chain: the calls that the failure has come back from, innermost first
 * @depth: how many those are
 * @path: the branches that prove it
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
