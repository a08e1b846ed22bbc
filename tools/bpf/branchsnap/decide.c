// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the cause of one function's result.
 *
 * A fork is OPEN if its other direction could have led to another result.  The cause of a
 * constant result is the last open fork.  The tests in clean-up code are not open: in
 * either direction, the same errno comes out.
 */
#include <errno.h>

#include "explain.h"

/* The most tests that a switch is expected to need for one case. */
#define SWITCH_TESTS	8

struct search {
	struct route *route;
	struct value result;
	struct cause *causes;
	int nr;			/* may be more than MAX_CAUSES */
	int round;
};

static void add_cause(struct search *search, struct cause cause)
{
	for (int i = 0; i < search->nr && i < MAX_CAUSES; i++) {
		const struct cause *old = &search->causes[i];

		if (old->kind == cause.kind && old->addr == cause.addr && old->call == cause.call)
			return;
	}

	if (search->nr < MAX_CAUSES)
		search->causes[search->nr] = cause;
	search->nr++;
}

static bool is_open(const struct search *search, struct edge edge)
{
	return could_reach(search->route, edge, &(struct goal) { .result = &search->result });
}

/* Could the last open fork before @fork have led to @goal by its other direction? */
static bool earlier_could_reach(const struct search *search, const struct fork *fork,
				const struct goal *goal, int *patience)
{
	for (int i = 0; i < fork->nr_edges && --*patience > 0; i++) {
		struct edge edge = fork->edges[i];

		if (edge.fork && (is_open(search, edge) ? could_reach(search->route, edge, goal) :
				  earlier_could_reach(search, edge.fork, goal, patience)))
			return true;
	}

	return false;
}

/* The values that already have the errno at @fork, a bit for each. */
static __u64 errno_at(const struct search *search, const struct fork *fork)
{
	__u64 bits = 0;

	for (int i = 0; is_literal_errno(&search->result) && i < NR_REGS + MAX_SLOTS; i++) {
		const struct value *value = &fork->state.machine.values[i];

		if (is_literal_errno(value) && value->source == search->result.source)
			bits |= 1ULL << i;
	}

	return bits;
}

/*
 * Common exit code may replace the result, as "if (copy_to_user()) err = -EFAULT" does.
 * That fork is open, but it is no check: a call that succeeds takes the same edge.
 */
static bool is_common_exit(const struct search *search, const struct fork *fork)
{
	struct goal goal = { .pc = fork->state.pc, .suspects = errno_at(search, fork) };
	int patience = 64;

	return goal.suspects && earlier_could_reach(search, fork, &goal, &patience);
}

/* Would the other direction have failed too?  Then an earlier fork may be the real check. */
static bool only_picks_errno(const struct search *search, struct edge edge)
{
	struct goal goal = { .result = &search->result, .success = true };

	return is_literal_errno(&search->result) && !could_reach(search->route, edge, &goal);
}

static bool comes_after(const struct fork *fork, int call)
{
	for (int i = 0; fork && i < NR_REGS + MAX_SLOTS; i++)
		if (is_from_call(&fork->state.machine.values[i]) &&
		    fork->state.machine.values[i].source == call)
			return true;

	return false;
}

static bool has_returned(const struct call *call, const struct value *result)
{
	return call->probed && !call->unimportant && (int)call->result == (int)result->number;
}

static long length_of(const struct call *call)
{
	return call->end - call->first;
}

/*
 * A loop may ask several callees, and fail with the errno that all of them have
 * returned.  The one that got furthest has most likely seen the real trouble.
 */
static void add_refusals(struct search *search, struct edge edge)
{
	const struct route *route = search->route;
	const struct waypoint *point = &route->points[edge.fork->state.point];
	const struct call *call, *last = NULL;
	int best[2] = { -1, -1 };
	struct goal again = {};

	while (!last && point-- > route->points) {
		call = &route->calls[point->call];
		if (point->kind == WAY_CALL && has_returned(call, &search->result))
			last = call;
	}

	again.pc = last ? last->site : 0;
	if (!last || !could_reach(route, edge, &again))
		return;

	for (call = route->calls; call <= last; call++) {
		if (call->site != last->site)
			continue;
		if (!call->probed || call->result != last->result)
			return;

		if (best[0] < 0 || length_of(call) > length_of(&route->calls[best[0]])) {
			best[1] = best[0];
			best[0] = call - route->calls;
		} else if (best[1] < 0 || length_of(call) > length_of(&route->calls[best[1]])) {
			best[1] = call - route->calls;
		}
	}

	for (int i = 0; i < 2 && best[i] >= 0; i++)
		add_cause(search, (struct cause) { .kind = CAUSE_REFUSAL, .call = best[i] });
}

static void find_stretches(const struct route *route, struct cause *cause)
{
	const struct waypoint *point = &route->points[cause->point];
	__u64 end = cause->addr;

	for (int i = 0; i < 2 && point > route->points && point->straight; i++) {
		point--;
		cause->before[i].start = point->kind == WAY_CALL ? point->from : point->to;
		cause->before[i].end = end;
		end = point->from;
	}
}

/*
 * Note the forks before @fork that could have led past their successor to a success.  If the
 * check turns out to be part of a switch, one of them may be the test that matters.
 */
static void find_bypasses(const struct search *search, const struct fork *fork, struct cause *cause,
			  int depth, int *patience)
{
	struct goal goal = { .result = &search->result, .success = true, .avoid = fork->state.pc };

	for (int i = 0; depth && i < fork->nr_edges && --*patience > 0; i++) {
		struct edge edge = fork->edges[i];

		if (!edge.fork || cause->nr_bypasses == MAX_BYPASSES)
			continue;

		if (could_reach(search->route, edge, &goal))
			cause->bypasses[cause->nr_bypasses++] =
				(struct bypass) { edge.fork->state.pc, fork->state.pc };
		find_bypasses(search, edge.fork, cause, depth - 1, patience);
	}
}

static void add_check(struct search *search, struct edge edge)
{
	const struct value *tested = tested_at(edge.fork);
	struct cause cause = {
		.kind		= CAUSE_CHECK,
		.addr		= edge.fork->state.pc,
		.call		= is_from_call(tested) ? tested->source : -1,
		.point		= edge.fork->state.point,
	};
	int patience = 32;

	/* explain_ending() adds that callee as a cause anyway. */
	if (search->result.origin == DERIVED && cause.call == search->result.source)
		return;

	/* The compiler knew the callee's only errno, and has passed it on as a constant. */
	if (cause.call >= 0 && is_literal_errno(&search->result) &&
	    has_returned(&search->route->calls[cause.call], &search->result)) {
		add_cause(search, (struct cause) { .kind = CAUSE_CALLEE, .call = cause.call });
		return;
	}

	find_stretches(search->route, &cause);
	if (search->route->trace->recorded && is_literal_errno(&search->result))
		find_bypasses(search, edge.fork, &cause, SWITCH_TESTS, &patience);

	/* An errno that a callee has stored is explained only by a test of that callee. */
	if (search->result.origin == STORED && cause.call != search->result.source)
		cause = (struct cause) { .kind = CAUSE_MEMORY, .call = -1 };
	else if (cause.call < 0 && is_literal_errno(&search->result))
		add_refusals(search, edge);

	add_cause(search, cause);
}

/* How many forks before the making of an errno add_makers() tries, on each way. */
#define MAKER_TRIES	4

/* Add the last fork before the errno was made whose other direction reaches @goal. */
static void add_makers(struct search *search, const struct fork *fork, const struct goal *goal,
		       int tries, int *patience)
{
	for (int i = 0; tries && i < fork->nr_edges && --*patience > 0; i++) {
		struct edge edge = fork->edges[i];

		if (!edge.fork)
			continue;

		if (errno_at(search, edge.fork))
			add_makers(search, edge.fork, goal, tries, patience);
		else if (could_reach(search->route, edge, goal))
			add_check(search, edge);
		else
			add_makers(search, edge.fork, goal, tries - 1, patience);
	}
}

/* The instruction that made the literal result. */
static __u64 maker_of(const struct search *search)
{
	__u64 function = search->route->call.function;

	return function + (__s32)(search->result.source - function);
}

/*
 * If the errno was made before @fork, and calls without it can come there too, then @fork may
 * be mere exit code, such as "return copied ?: err".  is_common_exit() misses that if clean-up
 * lies in between.  Add the test that led to the errno, and the place that made it.
 */
static void doubt_exit(struct search *search, const struct fork *fork)
{
	struct goal goal = { .pc = fork->state.pc, .suspects = errno_at(search, fork) };
	int patience = 64, nr = search->nr;

	if (goal.suspects)
		add_makers(search, fork, &goal, MAKER_TRIES, &patience);

	/* After a fault, decide() would distrust that place, and with it the whole answer. */
	if (search->nr == nr + 1 && !search->route->interrupted)
		add_cause(search, (struct cause) {
			.kind = CAUSE_ALWAYS, .addr = maker_of(search), .call = -1
		});
}

/* Search backwards from @edge, on every way that leads to it, for the causes of the result. */
static void go_back(struct search *search, struct edge edge)
{
	bool check;

	/* A result that is computed from a callee's has no cause before that call. */
	if (search->result.origin == DERIVED && !comes_after(edge.fork, search->result.source))
		return;

	if (!edge.fork) {
		add_cause(search, (struct cause) {
			.kind	= search->result.origin == LITERAL ? CAUSE_ALWAYS : CAUSE_MEMORY,
			.addr	= maker_of(search),
			.call	= -1,
		});
		return;
	}

	if (edge.fork->visited[edge.taken] == search->round || search->nr > MAX_CAUSES)
		return;
	edge.fork->visited[edge.taken] = search->round;

	check = is_open(search, edge) && !is_common_exit(search, edge.fork);
	if (!check || only_picks_errno(search, edge))
		for (int i = 0; i < edge.fork->nr_edges; i++)
			if (!check || edge.fork->edges[i].fork)
				go_back(search, edge.fork->edges[i]);

	if (check) {
		doubt_exit(search, edge.fork);
		add_check(search, edge);
	}
}

/* Can @value be @outcome?  Only the low bits count: above an int or a bool may be garbage. */
static bool fits(const struct value *value, struct outcome outcome)
{
	__u32 mask = outcome.is_errno ? ~0U : 0xff;

	return !outcome.known || !value->known || value->origin == STACK ||
	       !((value->number ^ outcome.result) & mask);
}

static void explain_ending(struct search *search, const struct ending *ending)
{
	const struct value *result = &ending->result;

	if (result->origin != search->result.origin || result->source != search->result.source ||
	    result->number != search->result.number)
		search->round++;
	search->result = *result;

	if (result->origin == DERIVED)
		go_back(search, ending->edge);

	if (result->origin == RETURNED)
		add_cause(search, (struct cause) { .kind = CAUSE_CALLEE, .call = result->source });
	else if (result->origin == DERIVED)
		add_cause(search, (struct cause) {
			.kind	= CAUSE_CHECK,
			.addr	= search->route->calls[result->source].site,
			.call	= result->source,
			.point	= search->route->nr_points,
		});
	else if (result->origin == LITERAL || result->origin == STORED)
		go_back(search, ending->edge);
	else
		add_cause(search, (struct cause) { .kind = CAUSE_MEMORY, .call = -1 });
}

static bool has_gap(const struct route *route)
{
	for (int i = 0; i < route->nr_points; i++)
		if (!route->points[i].straight)
			return true;

	return false;
}

/* Find all @causes that fit @route.  Return: NULL, or why that cannot be done. */
const char *decide(struct route *route, struct outcome outcome, struct cause *causes, int *nr)
{
	struct search search = { .route = route, .causes = causes };
	struct ways ways;
	bool incomplete;

	find_ways(&ways, route);
	incomplete = ways.incomplete;
	for (int i = 0; i < ways.nr_endings && !incomplete; i++)
		if (fits(&ways.endings[i].result, outcome))
			explain_ending(&search, &ways.endings[i]);
	free_ways(&ways);

	/* A fault resumes at a fixup that no branch leads to, so the ways in a gap miss it. */
	for (int i = 0; outcome.result == -EFAULT && i < search.nr && i < MAX_CAUSES; i++)
		if (route->interrupted && causes[i].kind != CAUSE_CALLEE && causes[i].call < 0)
			return "a page fault has overwritten the branches that would tell";

	*nr = search.nr;
	if (search.nr && search.nr <= MAX_CAUSES)
		return NULL;
	if (has_gap(route))
		return REASON_GAP;

	return incomplete || search.nr ? "its code has too many ways to follow" :
					 "the recorded branches do not fit its code";
}
