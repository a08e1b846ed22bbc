// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the ways through a function.  find_ways() follows those that fit its route, and
 * could_reach() tries those that it did not take.
 */
#include <search.h>
#include <string.h>

#include "explain.h"

/* Instructions to run, and forks to keep, before giving up. */
#define BUDGET			1000000
#define MAX_FORKS		20000
#define MAX_OTHER_FORKS		2000

static int compare_states(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct state));
}

static struct fork *fork_at(struct ways *ways, const struct state *state)
{
	struct fork **known = tfind(state, &ways->known, compare_states), *fork;

	if (known)
		return *known;

	fork = must(calloc(1, sizeof(*fork)));
	fork->state = *state;
	must(tsearch(fork, &ways->known, compare_states));
	ways->forks = grow(ways->forks, ways->nr_forks, sizeof(fork));
	ways->forks[ways->nr_forks++] = fork;
	return fork;
}

static void free_fork(void *fork)
{
	free(((struct fork *)fork)->edges);
	free(fork);
}

void free_ways(struct ways *ways)
{
	tdestroy(ways->known, free_fork);
	free(ways->forks);
	free(ways->endings);
}

static struct value result_of(const struct route *route, int call)
{
	return (struct value) {
		.number	= route->calls[call].result,
		.source	= call,
		.origin	= RETURNED,
		.known	= route->calls[call].probed,
	};
}

/* Add a call that a gap may hide.  Return: its index, or -1 if a probe would have seen it. */
static int unseen_call(struct route *route, const struct state *state, const struct insn *insn)
{
	const struct waypoint *point = &route->points[state->point];
	const struct function *probed = function_at(insn->target, false);
	const struct ksym *ksym = ksym_at(insn->target);
	struct call call = {
		.function	= ksym ? ksym->addr : 0,
		.site		= insn->addr,
		.first		= state->point ? point[-1].step : route->call.first,
		.end		= point->step,
	};

	/*
	 * An indirect callee seldom lacks a probe.  Still allow for that if there are
	 * branches, as the answer then names a line and must be sure.
	 */
	if (!point->blind && (insn->target ? probed && probed->logged :
					     !route->trace->recorded))
		return -1;

	for (int i = 0; i < route->nr_calls; i++)
		if (route->calls[i].site == call.site && route->calls[i].first == call.first &&
		    route->calls[i].end == call.end && !route->calls[i].probed)
			return i;

	return add_call(route, call);
}

/* If @call has returned one of its arguments, that argument's register, or else -1. */
static int returned_argument(const struct route *caller, const struct call *call)
{
	struct route route;
	struct ways ways;
	int number = -1;

	route_of(&route, caller->trace, call);
	find_ways(&ways, &route);

	for (int i = 0; i < ways.nr_endings && !ways.incomplete; i++) {
		const struct value *result = &ways.endings[i].result;

		number = result->origin == ARGUMENT && (!i || result->source == number) ?
			 result->source : -1;
	}

	free_ways(&ways);
	free_route(&route);
	return number;
}

/*
 * The result of the call @index.  Many functions hand back an errno that they were given:
 * "if (IS_ERR(name)) return PTR_ERR(name)".  Such a result keeps the argument's origin.
 */
static struct value value_of(struct route *route, int index, const struct machine *machine)
{
	struct step *entry = &route->trace->steps[route->calls[index].first - 1];
	const struct call *call = &route->calls[index];

	if (!call->probed || call->unimportant || !is_errno(call->result))
		return result_of(route, index);

	if (!entry->looked_at)
		entry->argument = returned_argument(route, call);
	entry->looked_at = true;

	return entry->argument < 0 ? result_of(route, index) : machine->values[entry->argument];
}

static void end_way(struct ways *ways, struct edge edge, struct value result)
{
	ways->endings = grow(ways->endings, ways->nr_endings, sizeof(*ways->endings));
	ways->endings[ways->nr_endings++] = (struct ending) { edge, result };
}

static bool stays_inside(const struct route *route, const struct insn *insn)
{
	return insn->flow == FLOW_JUMP && same_function(route->call.function, insn->target);
}

/* @insn leaves the function for good. */
static void leave(struct ways *ways, struct state *state, const struct insn *insn, struct edge edge)
{
	const struct waypoint *point = &ways->route->points[state->point];
	const struct value *stack = &state->machine.values[convention.stack];
	int call = point->call;

	/* An unrecorded indirect jump inside a stack frame is a switch, to an unknown case. */
	if (insn->flow == FLOW_JUMP && !insn->target && point->from != insn->addr &&
	    (stack->origin != STACK || stack->number)) {
		ways->incomplete = true;
		return;
	}

	if (point->kind != WAY_END || (point->from && point->from != insn->addr))
		return;

	if (insn->flow == FLOW_RETURN && call < 0)
		end_way(ways, edge, state->machine.values[convention.result]);
	if (insn->flow == FLOW_JUMP && call < 0)
		call = unseen_call(ways->route, state, insn);
	if (insn->flow == FLOW_JUMP && call >= 0)
		end_way(ways, edge, value_of(ways->route, call, &state->machine));
}

/* Run @insn, whose condition is @taken.  Return: false if the way ends or does not fit. */
static bool step(struct ways *ways, struct state *state, const struct insn *insn, bool taken,
		 struct edge edge)
{
	struct route *route = ways->route;
	const struct waypoint *point = &route->points[state->point];
	bool here = point->from == state->pc;
	int call;

	if (here && (point->kind == WAY_EXCEPTION || (point->kind == WAY_BRANCH && taken))) {
		state->point++;
		state->pc = point->to;
		return true;
	}

	state->pc += insn->size;
	if (insn->flow == FLOW_NEXT || !taken) {
		machine_run(&state->machine, insn, taken);
		return !(here && point->straight);
	}

	if (!here && point->straight)
		return false;

	if (stays_inside(route, insn)) {
		state->pc = insn->target;
		return true;
	}

	if (insn->flow != FLOW_CALL) {
		leave(ways, state, insn, edge);
		return false;
	}

	call = here ? point->call : can_return(insn->target) ? unseen_call(route, state, insn) : -1;
	if (call < 0)
		return false;

	state->point += here;
	machine_call(&state->machine, insn, value_of(route, call, &state->machine));
	return true;
}

/* Does the route say whether @insn was @taken?  That overrules what the machine works out. */
static bool is_recorded(const struct waypoint *point, const struct insn *insn, bool *taken)
{
	*taken = point->from == insn->addr;
	return point->straight && insn->flow != FLOW_NEXT;
}

static bool is_fault(const struct waypoint *point, const struct insn *insn)
{
	return point->kind == WAY_EXCEPTION && point->from == insn->addr && insn->flow != FLOW_TRAP;
}

/* A jump through the table of a switch statement. */
static bool is_switch(const struct waypoint *point, const struct insn *insn)
{
	return point->kind == WAY_BRANCH && point->from == insn->addr && insn->flow == FLOW_JUMP &&
	       !insn->target;
}

/* Run on to the next fork.  A test of a constant is no fork: an earlier fork has settled it. */
static void advance(struct ways *ways, struct state *state, struct edge edge)
{
	for (struct insn insn; --ways->budget > 0 && insn_at(state->pc, &insn);) {
		const struct waypoint *point = &ways->route->points[state->point];
		const struct value *flags = &state->machine.values[insn.condition.reg];
		bool taken, recorded;
		struct fork *fork;

		if (point->kind == WAY_PLACE && point->from == state->pc) {
			state->point++;
			continue;
		}

		if (!same_function(ways->route->call.function, state->pc))
			return;

		if (!is_fault(point, &insn) && !is_switch(point, &insn) &&
		    machine_knows(&state->machine, &insn, &taken) &&
		    (!insn.condition.flags ||
		     (flags->origin == LITERAL &&
		      (!is_recorded(point, &insn, &recorded) || recorded == taken)))) {
			if (!step(ways, state, &insn, taken, edge))
				return;
			continue;
		}

		fork = fork_at(ways, state);
		fork->edges = grow(fork->edges, fork->nr_edges, sizeof(edge));
		fork->edges[fork->nr_edges++] = edge;
		return;
	}
}

static void leave_fork(struct ways *ways, struct fork *fork)
{
	const struct waypoint *point = &ways->route->points[fork->state.point];
	bool known, only = true;
	struct insn insn;

	insn_at(fork->state.pc, &insn);
	known = is_fault(point, &insn) || is_recorded(point, &insn, &only) ||
		machine_knows(&fork->state.machine, &insn, &only);

	for (int taken = 0; taken < 2; taken++) {
		struct edge edge = { fork, taken };
		struct state state = fork->state;

		if ((!known || taken == only) && step(ways, &state, &insn, taken, edge))
			advance(ways, &state, edge);
	}
}

void find_ways(struct ways *ways, struct route *route)
{
	struct state state = { .pc = route->call.function };

	*ways = (struct ways) { .route = route, .budget = BUDGET };
	machine_start(&state.machine);
	advance(ways, &state, (struct edge) {});

	for (int i = 0; i < ways->nr_forks && ways->nr_forks < MAX_FORKS; i++)
		leave_fork(ways, ways->forks[i]);

	ways->incomplete |= ways->budget <= 0 || ways->nr_forks >= MAX_FORKS;
}

/* The condition codes that @fork tests. */
const struct value *tested_at(const struct fork *fork)
{
	static const struct value nothing;
	struct insn insn;

	insn_at(fork->state.pc, &insn);
	return insn.condition.flags ? &fork->state.machine.values[insn.condition.reg] : &nothing;
}

static bool is_same(const struct value *a, const struct value *b)
{
	if (b->origin == LITERAL)
		return a->known && (int)a->number == (int)b->number;

	return a->origin == b->origin && a->source == b->source;
}

static bool is_wanted(const struct value *result, const struct goal *goal)
{
	return goal->result && !is_same(result, goal->result) &&
	       !(goal->success && is_literal_errno(result)) &&
	       !(goal->avoid && result->origin == RETURNED && !result->known);
}

static bool is_goal(const struct state *state, const struct goal *goal)
{
	for (int i = 0; state->pc == goal->pc && i < NR_REGS + MAX_SLOTS; i++)
		if (goal->suspects & 1ULL << i && is_literal_errno(&state->machine.values[i]))
			return false;

	return state->pc == goal->pc;
}

/* As step() and advance(), but with no route to keep to.  Return: true at the goal. */
static bool wander(struct ways *ways, struct state state, bool taken, const struct goal *goal)
{
	struct insn insn;

	for (insn_at(state.pc, &insn); --ways->budget > 0;) {
		const struct value *result = &state.machine.values[convention.result];

		state.pc += insn.size;
		if (insn.flow == FLOW_NEXT || !taken)
			machine_run(&state.machine, &insn, taken);
		else if (stays_inside(ways->route, &insn))
			state.pc = insn.target;
		else if (insn.flow == FLOW_CALL && can_return(insn.target))
			machine_call(&state.machine, &insn, (struct value) {});
		else if (insn.flow == FLOW_RETURN)
			return is_wanted(result, goal);
		else
			return goal->result && insn.flow == FLOW_JUMP;

		if (is_goal(&state, goal))
			return true;
		if (state.pc == goal->pc || state.pc == goal->avoid ||
		    !same_function(insn.addr, state.pc) || !insn_at(state.pc, &insn))
			return false;

		if (!machine_knows(&state.machine, &insn, &taken)) {
			fork_at(ways, &state);
			break;
		}
	}

	return false;
}

/* Had the function not taken this edge, could it have come to @goal? */
bool could_reach(const struct route *route, struct edge instead_of, const struct goal *goal)
{
	struct ways ways = { .route = (struct route *)route, .budget = BUDGET / 10 };
	const struct value *tested = tested_at(instead_of.fork);
	struct state state = instead_of.fork->state;
	struct insn insn;
	bool found;

	/* A switch's other cases are not known.  Assume that they give another errno. */
	if (insn_at(state.pc, &insn) && is_switch(&route->points[state.point], &insn))
		return goal->result && !goal->success;

	if (is_from_call(tested))
		machine_forget(&state.machine, tested->source);
	found = wander(&ways, state, !instead_of.taken, goal);

	for (int i = 0; i < 2 * ways.nr_forks && !found; i++) {
		/* So much code cannot be mere clean-up, so assume that it has another result. */
		if (ways.nr_forks > MAX_OTHER_FORKS || ways.budget <= 0) {
			found = goal->result;
			break;
		}
		found = wander(&ways, ways.forks[i / 2]->state, i % 2, goal);
	}

	free_ways(&ways);
	return found;
}
