// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the forks whose directions would settle a verdict.
 *
 * Those that have decided for some cause come first.  A hit of one rules out the causes of its
 * other direction, and all that do not come by it.  Then come the other forks at which paths
 * part, from the function's end back to a little before the causes.
 */
#include <limits.h>

#include "infer/causes.h"

/* How many forks before the earliest cause are still of use. */
#define CONTEXT		3

enum { GOES_ON = 1 << NO, IS_TAKEN = 1 << YES, DECIDES = 4 };

/* @seen has those bits for each instruction.  @queue has the forks on paths, the last first. */
struct planner {
	const struct function *function;
	__u8 *seen;
	struct fork **queue;
	int nr;
};

static void add_to_plan(struct plan *plan, struct planned_fork fork)
{
	int at = 0;

	for (int i = 0; i < plan->nr; i++) {
		if (plan->forks[i].addr == fork.addr)
			return;
		at += plan->forks[i].cost <= fork.cost;
	}

	if (at == MAX_PLANNED)
		return;

	plan->nr += plan->nr < MAX_PLANNED;
	memmove(&plan->forks[at + 1], &plan->forks[at], (plan->nr - at - 1) * sizeof(fork));
	plan->forks[at] = fork;
}

void join_plans(struct plan *plan, const struct plan *other)
{
	for (int i = 0; i < other->nr; i++)
		add_to_plan(plan, other->forks[i]);
	if (!plan->breakpoints.nr)
		plan->breakpoints = other->breakpoints;
}

static void come_by(struct planner *planner, struct edge edge, int distance)
{
	if (!edge.fork)
		return;

	planner->seen[edge.fork->state.insn - planner->function->insns] |= 1 << edge.taken;
	if (!edge.fork->distance) {
		edge.fork->distance = distance;
		planner->queue[planner->nr++] = edge.fork;
	}
}

static bool decides(const struct search *search, const struct fork *fork)
{
	const struct cause *end = search->causes + search->nr;

	for (const struct cause *cause = search->causes; cause < end; cause++)
		if (cause->line.addr == fork->state.insn->addr ||
		    (cause->call >= 0 && cause->call == tested_call(fork)))
			return true;

	return false;
}

/* Do all causes stand for one instruction, as tests do that the compiler has merged? */
static bool are_merged(const struct search *search)
{
	for (int i = 1; i < search->nr; i++)
		if (search->causes[i].line.addr != search->causes->line.addr)
			return false;

	return true;
}

/* The distance up to which forks matter. */
static int horizon_of(const struct planner *planner, const struct search *search)
{
	int farthest = 0;

	for (int i = 0; i < search->nr; i++)
		if (search->causes[i].kind == CAUSE_UNKNOWN)
			return INT_MAX;

	for (int i = 0; i < planner->nr; i++) {
		if (decides(search, planner->queue[i])) {
			planner->seen[planner->queue[i]->state.insn - planner->function->insns] |=
				DECIDES;
			farthest = planner->queue[i]->distance;
		}
	}

	return farthest ? farthest + CONTEXT : INT_MAX;
}

static void plan_fork(struct plan *plan, const struct visit *visit, const struct insn *insn,
		      int cost)
{
	if (!(insn->condition.flags & FLAG_OTHER) &&
	    !(visit->watched && visit->watched[insn - visit->function->insns]))
		add_to_plan(plan, (struct planned_fork) { insn->addr, cost });
}

static void add_breakpoint(struct breakpoints *breakpoints, __u64 addr)
{
	for (int i = 0; i < breakpoints->nr; i++)
		if (breakpoints->addrs[i] == addr)
			return;

	breakpoints->addrs[breakpoints->nr++] = addr;
}

/*
 * Choose among the forks of @all.  The breakpoints that have narrowed the causes down to these
 * must stay: the last that was hit, and one that was not.  The others split the rest evenly.
 */
static void plan_breakpoints(struct breakpoints *breakpoints, const struct visit *visit,
			     const struct plan *all)
{
	const struct waypoint *point = &visit->points[visit->nr_points - 1];
	int nr = 0, room;

	*breakpoints = (struct breakpoints) {};
	while (point > visit->points && point->kind != AT_FORK)
		point--;
	if (point->kind == AT_FORK)
		add_breakpoint(breakpoints, point->from);

	for (int i = 0; visit->watched && i < visit->function->nr_insns; i++)
		if (visit->watched[i] & WATCHED_CUT && breakpoints->nr < MAX_BREAKPOINTS - 1)
			add_breakpoint(breakpoints, visit->function->insns[i].addr);

	while (nr < all->nr && all->forks[nr].cost == all->forks->cost)
		nr++;
	nr = nr > 1 ? nr : all->nr;
	room = MAX_BREAKPOINTS - breakpoints->nr;
	for (int i = 0; i < room && i < nr; i++)
		add_breakpoint(breakpoints,
			       all->forks[nr <= room ? i : (i + 1) * nr / (room + 1)].addr);
}

/* Add the forks of the call that @search is about. */
void plan_forks(struct plan *plan, struct search *search)
{
	const struct visit *visit = search->visit;
	const struct graph *graph = &search->graph;
	struct planner planner = { .function = visit->function };
	bool tells = (visit->call.probed && !visit->call.returned) || !are_merged(search);
	struct plan own = {};
	int horizon;

	if ((!visit->call.probed && !visit->call.alone) ||
	    (!tells && search->nr < 2 && !graph->incomplete))
		return;

	planner.seen = must(calloc(visit->function->nr_insns + 1, 1));
	planner.queue = must(calloc(graph->nr_forks + 1, sizeof(*planner.queue)));
	for (int i = 0; i < graph->nr_endings; i++)
		come_by(&planner, graph->endings[i].edge, 1);
	for (int i = 0; i < graph->nr_loose_ends; i++) {
		come_by(&planner, graph->loose_ends[i], 1);
		if (graph->loose_ends[i].end > graph->loose_ends[i].first)
			plan_fork(&own, visit, graph->moves[graph->loose_ends[i].end - 1].insn, 0);
	}

	for (int i = 0; i < planner.nr; i++)
		for (int j = 0; j < planner.queue[i]->nr_edges; j++)
			come_by(&planner, planner.queue[i]->edges[j],
				planner.queue[i]->distance + 1);

	horizon = horizon_of(&planner, search);
	for (int i = 0; i < planner.nr && planner.queue[i]->distance <= horizon; i++) {
		const struct insn *insn = planner.queue[i]->state.insn;
		int seen = planner.seen[insn - visit->function->insns];

		/* The recorder has shown its direction. */
		if (visit->points[planner.queue[i]->state.point].straight)
			continue;

		if (seen & DECIDES && tells)
			plan_fork(&own, visit, insn, 0);
		else if (seen & GOES_ON && seen & IS_TAKEN)
			plan_fork(&own, visit, insn, planner.queue[i]->distance);
	}

	/* The kernel allows no kprobe in a function that ftrace cannot see. */
	if (visit->call.probed)
		join_plans(plan, &own);
	else if (own.nr)
		plan_breakpoints(&plan->breakpoints, visit, &own);

	free(planner.queue);
	free(planner.seen);
}

static bool reads_offset(const struct function *function, __u32 offset)
{
	for (const struct insn *insn = function->insns; insn < function->insns + function->nr_insns;
	     insn++)
		for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
			if (op->a.kind == MEMORY && op->a.number == offset)
				return true;

	return false;
}

/* A system call's function reads only the registers that have its arguments. */
void note_request(struct inquiry *inquiry, struct verdict *verdict)
{
	const struct step *root = inquiry->trace->steps;
	struct request_seen *request = &verdict->request;

	for (const struct hit *hit = root->arguments; hit && hit->kind >= HIT_ARGUMENT; hit++) {
		if (hit->kind == HIT_ARGUMENT ||
		    reads_offset(function_at(inquiry, root->to), hit->entry)) {
			request->places[request->nr] = hit->entry;
			request->values[request->nr++] = hit->value;
		}
	}
}

/* Could @verdict be of a failure just like that of the @earlier one, with no more doubt? */
bool narrows(const struct verdict *verdict, const struct verdict *earlier)
{
	if (!verdict->nr_candidates || verdict->nr_candidates > earlier->nr_candidates)
		return false;

	for (int i = 0; i < earlier->nr_candidates; i++)
		if (is_same_line(verdict->candidates, &earlier->candidates[i]))
			return true;

	return false;
}
