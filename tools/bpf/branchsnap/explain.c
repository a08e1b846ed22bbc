// SPDX-License-Identifier: GPL-2.0
/*
 * Following a failure from the system call down to the function where it began.
 */
#include <string.h>

#include "explain.h"

/* How many of the waypoints before a check are shown with it. */
#define CONTEXT		4

static void explain_call(struct answer *answer, const struct trace *trace, const struct call *call,
			 struct outcome outcome, int depth);

static void add_branch(struct path *path, __u64 from, __u64 to, int marks)
{
	if (path->nr < MAX_BRANCHES)
		path->branch[path->nr++] = (struct branch) { from, to, marks };
	else
		add_note(path, "the rest of the way back is too long to show");
}

/* Add the branches of @route from the waypoint @first on. */
static void add_proof(struct path *path, const struct route *route, int first)
{
	struct insn site;
	int marks = path->ends_in_gap ? AFTER_GAP : 0;

	for (int i = first < 0 ? 0 : first; route->trace->recorded && i < route->nr_points; i++) {
		const struct waypoint *point = &route->points[i];
		__u64 to = point->to;

		if (point->kind == WAY_END && point->call < 0)
			to = insn_at(route->call.site, &site) && site.flow == FLOW_CALL ?
			     site.addr + site.size : THE_CALLER;

		marks |= point->straight ? 0 : AFTER_GAP;
		if (point->kind == WAY_PLACE)
			continue;

		if (!point->from || !to) {
			marks |= AFTER_GAP;
			continue;
		}

		add_branch(path, point->from, to,
			   marks | (point->kind == WAY_EXCEPTION ? IS_INTERRUPT : 0));
		marks = point->call >= 0 ? AFTER_CALLEE : point->shortened ? AFTER_GAP : 0;
	}

	path->ends_in_gap = marks & AFTER_GAP;
}

static int point_after(const struct route *route, int call)
{
	for (int i = 0; i < route->nr_points; i++)
		if (route->points[i].call == call)
			return i + 1;

	for (int i = 0; i < route->nr_points; i++)
		if (route->points[i].step >= route->calls[call].end)
			return i;

	return route->nr_points;
}

/*
 * The caller has only tested this call's result.  Should we look for the check inside the
 * callee?  Not in a general service such as capable(), where the caller's test tells the
 * user more.  Exported functions, and those without probes, are mostly of that kind.
 */
static bool is_worth_asking(const struct call *call)
{
	return call->probed && !call->unimportant && !is_exported(call->function);
}

static void explain_check(struct answer *answer, const struct route *route,
			  const struct cause *cause, struct outcome outcome, int depth)
{
	const struct call *call = cause->call < 0 ? NULL : &route->calls[cause->call];

	if (call && is_worth_asking(call)) {
		explain_call(answer, route->trace, call, (struct outcome) {
			call->probed, call->probed && is_errno((int)call->result), call->result
		}, depth);

		/* The caller's test is certain, so only a certain check may replace it. */
		if (answer->nr_checks == 1 && answer->checks->kind == CAUSE_CHECK) {
			if (outcome.is_errno)
				answer->test = *cause;
			add_proof(&answer->path, route, point_after(route, cause->call));
			return;
		}
	}

	*answer = (struct answer) { .checks = { *cause }, .nr_checks = 1 };
	add_proof(&answer->path, route, cause->point - CONTEXT);
}

static void explain_cause(struct answer *answer, const struct route *route,
			  const struct cause *cause, struct outcome outcome, int depth)
{
	const struct call *call = &route->calls[cause->call];

	*answer = (struct answer) {};

	if (cause->kind == CAUSE_CHECK || cause->kind == CAUSE_ALWAYS) {
		explain_check(answer, route, cause, outcome, depth);
	} else if (cause->kind == CAUSE_MEMORY) {
		answer->reason = "the errno was kept in memory, where it cannot be followed";
	} else if (!call->function || call->unimportant ||
		   (!outcome.is_errno && !is_worth_asking(call))) {
		answer->reason = REASON_GAP;
	} else {
		explain_call(answer, route->trace, call, outcome, depth);

		/* For a helper in assembly, such as get_user(), the calling line says more. */
		if (!call->probed && is_exported(call->function) && call->site &&
		    (!answer->nr_checks || answer->checks->kind == CAUSE_ALWAYS) &&
		    answer->depth == 1)
			*answer = (struct answer) {
				.checks		= { { .kind = CAUSE_CHECK, .addr = call->site } },
				.nr_checks	= 1,
			};

		add_proof(&answer->path, route, point_after(route, cause->call));
	}
}

/* Return: false if there is no room. */
static bool add_checks(struct answer *answer, const struct answer *other)
{
	if (answer->nr_checks + other->nr_checks > MAX_CAUSES)
		return false;

	memcpy(answer->checks + answer->nr_checks, other->checks,
	       other->nr_checks * sizeof(*other->checks));
	answer->nr_checks += other->nr_checks;
	return true;
}

/*
 * Do both failures begin in the same function?  Without branches, only one chain is printed
 * and no lines, so the user could not tell that there were other candidates.
 */
static bool same_origin(const struct answer *a, const struct answer *b)
{
	return a->depth == b->depth && a->chain->function == b->chain->function;
}

/* The chain and the proof are those of the first cause that is explained. */
static void explain_causes(struct answer *answer, const struct route *route,
			   const struct cause *causes, int nr, struct outcome outcome, int depth)
{
	struct answer *other = must(malloc(sizeof(*other)));

	for (int i = 0; i < nr && !answer->reason; i++) {
		explain_cause(other, route, &causes[i], outcome, depth);

		/* Leave room for the check that ends the loop, which comes after its refusals. */
		if (causes[i].kind == CAUSE_REFUSAL &&
		    (!other->nr_checks || answer->nr_checks + other->nr_checks >= MAX_LINES))
			continue;

		if (nr == 1 || (!answer->nr_checks && other->nr_checks))
			*answer = *other;
		else if (!other->nr_checks || !add_checks(answer, other) ||
			 (!route->trace->recorded && !same_origin(answer, other)))
			*answer = (struct answer) { .reason = REASON_GAP };
	}

	free(other);
}

/* When no cause is found, follow the last callee that has returned the same errno. */
static void guess_chain(struct answer *answer, const struct route *route, struct outcome outcome,
			int depth)
{
	const struct trace *trace = route->trace;
	const char *reason = answer->reason;
	struct call found = {};

	for (int i = route->call.first; i < route->call.end; i++) {
		if (trace->steps[i].kind != STEP_ENTRY)
			continue;
		if ((int)call_at(trace, i).result == outcome.result &&
		    !call_at(trace, i).unimportant)
			found = call_at(trace, i);
		i = trace->steps[i].other;
	}

	if (found.function) {
		explain_call(answer, trace, &found, outcome, depth);
		answer->nr_checks = 0;
		answer->reason = reason;
		answer->test.addr = 0;
		answer->path.nr = 0;
		add_note(&answer->path,
			 "the chain is a guess: it follows the last callee with this errno");
	}
}

static void explain_call(struct answer *answer, const struct trace *trace, const struct call *call,
			 struct outcome outcome, int depth)
{
	struct cause causes[MAX_CAUSES];
	struct route route;
	int nr;

	*answer = (struct answer) {};
	if (++depth == MAX_DEPTH) {
		answer->reason = "the calls are nested too deeply";
		return;
	}

	route_of(&route, trace, call);
	answer->reason = decide(&route, outcome, causes, &nr);
	if (!answer->reason)
		explain_causes(answer, &route, causes, nr, outcome, depth);
	if (answer->reason && !answer->depth && outcome.is_errno && call->probed)
		guess_chain(answer, &route, outcome, depth);
	if (answer->reason && !answer->depth)
		add_proof(&answer->path, &route, route.nr_points - 4 * CONTEXT);

	answer->chain[answer->depth] = *call;
	if (!call->probed)
		answer->chain[answer->depth].result = outcome.result;
	answer->chain[answer->depth++].probed |= outcome.known;
	free_route(&route);
}

void explain(struct answer *answer, const struct trace *trace, __s64 result)
{
	struct call root = call_at(trace, 0);

	if (root.result == result) {
		explain_call(answer, trace, &root, (struct outcome) { true, true, result }, 0);
		answer->path.filter = ANY_KERNEL;
		return;
	}

	*answer = (struct answer) {
		.reason	= "the result was changed after that, as a debugger can",
		.chain	= { root },
		.depth	= 1,
	};
}
