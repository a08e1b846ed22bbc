// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the paths through a function that fit a visit's waypoints.
 */
#include <search.h>
#include <string.h>

#include "infer/filing.h"
#include "infer/graph.h"

#define MAX_FORKS	10000
#define MAX_MOVES	1000000

static int compare_states(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct state));
}

struct fork *fork_at(struct graph *graph, const struct state *state, bool *fresh)
{
	struct fork **known = tfind(state, &graph->known, compare_states), *fork;

	*fresh = !known;
	if (known)
		return *known;

	fork = must(calloc(1, sizeof(*fork)));
	fork->state = *state;
	fork->index = graph->nr_forks;
	must(tsearch(fork, &graph->known, compare_states));
	graph->forks = grow(graph->forks, graph->nr_forks, sizeof(fork));
	graph->forks[graph->nr_forks++] = fork;
	graph->visit->inquiry->budget -= 8;
	return fork;
}

static void free_fork(void *fork)
{
	free(((struct fork *)fork)->edges);
	free(fork);
}

void free_graph(struct graph *graph)
{
	tdestroy(graph->known, free_fork);
	free(graph->forks);
	free(graph->endings);
	free(graph->loose_ends);
	free(graph->moves);
	free(graph->accesses);
	free(graph->loads);
}

/* The condition codes that @fork tests. */
const struct value *tested_at(const struct fork *fork)
{
	static const struct value nothing;
	const struct insn *insn = fork->state.insn;

	return insn->condition.flags ? &fork->state.machine.values[insn->condition.reg] : &nothing;
}

static void add_move(struct graph *graph, const struct state *state)
{
	if (graph->nr_moves == graph->room) {
		graph->room = 2 * graph->room + 256;
		graph->moves = must(reallocarray(graph->moves, graph->room, sizeof(struct move)));
	}

	graph->moves[graph->nr_moves++] = (struct move) { state->insn, -1, state->point, {} };
}

static void add_ending(struct graph *graph, const struct state *state, struct edge edge,
		       struct value result, struct handed handed)
{
	edge.end = graph->nr_moves;
	graph->endings = grow(graph->endings, graph->nr_endings, sizeof(*graph->endings));
	graph->endings[graph->nr_endings++] = (struct ending) {
		edge, result, state->machine.values[HANDED_OVER], handed
	};
}

/* @state's instruction leaves the function for good. */
static void leave(struct graph *graph, const struct state *state, struct edge edge)
{
	const struct arch *arch = graph->visit->inquiry->image->arch;
	const struct waypoint *point = &graph->visit->points[state->point];
	struct value result = state->machine.values[result_register(arch, graph->outcome)];
	const struct insn *insn = state->insn;
	struct handed handed = {};
	int call = point->call;

	edge.end = graph->nr_moves;
	if (may_switch(graph->visit, state)) {
		graph->loose_ends = grow(graph->loose_ends, graph->nr_loose_ends, sizeof(edge));
		graph->loose_ends[graph->nr_loose_ends++] = edge;
		graph->incomplete = true;
		return;
	}

	if (point->kind != AT_END || (point->from && point->from != insn->addr) ||
	    graph->visit->call.sink)
		return;

	if (insn->flow == FLOW_JUMP && call < 0)
		call = unseen_call(graph, state);
	if (insn->flow != (call < 0 ? FLOW_RETURN : FLOW_JUMP) ||
	    (call >= 0 && !may_reach(graph->visit, insn, call)))
		return;

	if (call >= 0) {
		give_arguments(graph, insn, &graph->visit->calls[call], &state->machine);
		handed = note_handed(graph, insn, &state->machine, &graph->visit->calls[call]);
	}
	if (call >= 0 && (!graph->outcome || !graph->outcome->stored))
		result = result_of_call(graph->visit, call, &state->machine);
	else if (call >= 0 && !result.known)
		result = (struct value) { .source = call, .origin = STORED };

	add_ending(graph, state, edge, result, handed);
}

static bool go_to(struct graph *graph, struct state *state, __u64 addr)
{
	const struct function *function = graph->visit->function;
	const struct insn *next = state->insn + 1;

	state->insn = next < function->insns + function->nr_insns && next->addr == addr ?
		      next : insn_in(function, addr);
	return state->insn;
}

static bool make_call(struct graph *graph, struct state *state, struct edge edge)
{
	const struct waypoint *point = &graph->visit->points[state->point];
	const struct insn *insn = state->insn;
	bool here = point->from == insn->addr;
	int call = here ? point->call : unseen_call(graph, state);

	if (call < 0 || (here && point->kind != AT_CALL))
		return false;

	if (graph->nr_moves > edge.first)
		graph->moves[graph->nr_moves - 1].call = call;
	state->point += here;
	run_call(graph, insn, call, &state->machine);
	return go_to(graph, state, insn->addr + insn->size);
}

/* Run one instruction, whose condition is @taken.  Return: false if the path ends or misfits. */
static bool step(struct graph *graph, struct state *state, enum truth taken, struct edge edge)
{
	struct visit *visit = graph->visit;
	const struct waypoint *point = &visit->points[state->point];
	const struct insn *insn = state->insn;
	bool here = point->from == insn->addr;

	if (here && point->kind == AT_FORK) {
		if (taken != UNKNOWN && taken != point->taken)
			return false;
		state->point++;
		if (!insn->condition.flags)
			return go_to(graph, state, point->to);
		taken = point++->taken;
		here = false;
	} else if (visit->watched && visit->watched[insn - visit->function->insns]) {
		visit->watched[insn - visit->function->insns] |= WATCHED_CUT;
		return false;
	}

	if (here && (point->kind == AT_EXCEPTION || (point->kind == AT_BRANCH && taken))) {
		if (point->kind == AT_EXCEPTION)
			machine_fault(&state->machine);
		state->point++;
		return go_to(graph, state, point->to);
	}

	if (insn->flow == FLOW_NEXT || !taken) {
		if (insn->flow == FLOW_NEXT)
			note_handed(graph, insn, &state->machine, NULL);
		machine_run(&state->machine, visit->inquiry->image->arch, insn, taken);
		return !(here && point->straight) && go_to(graph, state, insn->addr + insn->size);
	}

	/* A static key that has flipped since the code was read, or a WARN() that has returned. */
	if (!here && point->straight)
		return graph->lenient && is_patch_site(visit->inquiry, visit->function, insn) &&
		       go_to(graph, state, insn->addr + insn->size);
	if (insn->flow == FLOW_TRAP)
		return ((state->point && point[-1].from == insn->addr) ||
			(visit->interrupted && allow_unlikely(graph))) &&
		       go_to(graph, state, insn->addr + insn->size);

	if (insn->flow == FLOW_JUMP && insn_in(visit->function, insn->target))
		return go_to(graph, state, insn->target);
	if (point->kind == AT_END && is_sink(visit, insn)) {
		struct handed handed = note_handed(graph, insn, &state->machine, NULL);

		if (here || !point->from)
			add_ending(graph, state, edge, given_to_sink(visit, &state->machine),
				   handed);
		return false;
	}
	if (insn->flow == FLOW_CALL)
		return make_call(graph, state, edge);

	leave(graph, state, edge);
	return false;
}

bool is_fault(const struct visit *visit, const struct state *state)
{
	const struct waypoint *point = &visit->points[state->point];

	return point->kind == AT_EXCEPTION && point->from == state->insn->addr &&
	       state->insn->flow != FLOW_TRAP;
}

/* What the waypoints say of the direction of @state's branch. */
static enum truth recorded(const struct visit *visit, const struct state *state)
{
	const struct waypoint *point = &visit->points[state->point];

	if (is_fault(visit, state))
		return YES;
	if (point->kind == AT_FORK && point->from == state->insn->addr)
		return point->taken ? YES : NO;
	if (!point->straight || state->insn->flow == FLOW_NEXT)
		return UNKNOWN;

	return point->from == state->insn->addr ? YES : NO;
}

/* A test of a constant is no fork: an earlier fork has settled it. */
static bool is_fork(const struct graph *graph, const struct state *state, enum truth outcome)
{
	const struct waypoint *point = &graph->visit->points[state->point];
	const struct insn *insn = state->insn;

	if (is_fault(graph->visit, state))
		return true;
	if (!insn->condition.flags)
		return insn->flow == FLOW_JUMP && !insn->target && point->from == insn->addr &&
		       (point->kind == AT_BRANCH || point->kind == AT_FORK);

	if (outcome != UNKNOWN && state->machine.values[insn->condition.reg].origin == LITERAL)
		return graph->lenient && recorded(graph->visit, state) == (outcome ? NO : YES);

	return is_branch(insn) ||
	       (outcome != UNKNOWN && !is_given(&state->machine.values[insn->condition.reg])) ||
	       machine_chooses(&state->machine, graph->visit->inquiry->image->arch, insn);
}

/* The path along @edge has come to a fork. */
void come_to_fork(struct graph *graph, const struct state *state, struct edge edge)
{
	bool fresh;
	struct fork *fork = fork_at(graph, state, &fresh);

	edge.end = graph->nr_moves;
	fork->edges = grow(fork->edges, fork->nr_edges, sizeof(edge));
	fork->edges[fork->nr_edges++] = edge;
}

/* Run on to the next fork. */
static void advance(struct graph *graph, struct state *state, struct edge edge)
{
	struct visit *visit = graph->visit;
	int ends = graph->nr_endings + graph->nr_loose_ends;

	while (--visit->inquiry->budget > 0 && graph->nr_moves < MAX_MOVES) {
		const struct waypoint *point = &visit->points[state->point];
		enum truth outcome = machine_test(&state->machine, state->insn);

		if (point->kind == AT_PLACE && point->from == state->insn->addr) {
			state->point++;
			continue;
		}

		if (is_fork(graph, state, outcome))
			return come_to_fork(graph, state, edge);
		if (may_switch(visit, state))
			guess_cases(graph, *state, edge);

		add_move(graph, state);
		if (step(graph, state, outcome, edge))
			continue;
		if (ends == graph->nr_endings + graph->nr_loose_ends)
			graph->nr_moves = edge.first;
		return;
	}

	graph->incomplete = true;
}

static void leave_fork(struct graph *graph, struct fork *fork)
{
	enum truth known = machine_test(&fork->state.machine, fork->state.insn);
	enum truth only = recorded(graph->visit, &fork->state);
	const struct call *supposed = graph->visit->supposed;
	__u64 guess = fork->state.machine.values[REG_SCRATCH].number;

	if (only == UNKNOWN)
		only = known;
	if (supposed && known != UNKNOWN && known != only && is_from_call(tested_at(fork)) &&
	    tested_at(fork)->source == supposed - graph->visit->calls)
		return;

	for (enum truth taken = NO; taken <= YES; taken++) {
		struct edge edge = { fork, taken, graph->nr_moves, graph->nr_moves };
		struct state state = fork->state;

		state.machine.values[REG_SCRATCH].number = 0;
		if ((only == UNKNOWN || taken == only) &&
		    (guess ? go_to(graph, &state, guess) : step(graph, &state, taken, edge)))
			advance(graph, &state, edge);
	}
}

/* Can @value be @outcome?  Only the low bits count: above an int or a bool may be garbage. */
static bool fits(const struct value *value, const struct outcome *outcome)
{
	return !outcome || !value->known ||
	       !((value->number ^ outcome->result) & (is_errno(outcome->result) ? ~0U : 0xff));
}

static void explore(struct graph *graph)
{
	struct visit *visit = graph->visit;
	struct state state = { .insn = insn_in(visit->function, visit->call.function) };
	int kept = 0;

	machine_start(&state.machine, visit->inquiry->image->arch, arguments_of(visit));
	state.machine.holders = visit->cell ? visit->cell->holders : 0;
	if (state.insn)
		advance(graph, &state, (struct edge) {});

	for (int i = 0; i < graph->nr_forks && graph->nr_forks < MAX_FORKS; i++)
		leave_fork(graph, graph->forks[i]);

	graph->incomplete |= !visit->function->nr_insns;
	graph->incomplete |= graph->nr_forks >= MAX_FORKS || visit->inquiry->budget <= 0;

	for (int i = 0; graph->incomplete && i < visit->nr_calls; i++) {
		visit->calls[i].given = true;
		visit->calls[i].handed = true;
		*visit->calls[i].arguments = (struct hit) {};
	}

	for (int i = 0; i < graph->nr_endings; i++)
		if (fits(&graph->endings[i].result, graph->outcome))
			graph->endings[kept++] = graph->endings[i];
	graph->nr_endings = kept;
}

/* Find the paths that fit @visit, and on which the function may return @outcome, if any. */
void find_paths(struct graph *graph, struct visit *visit, const struct outcome *outcome)
{
	*graph = (struct graph) { .visit = visit, .outcome = outcome };
	explore(graph);
	if (graph->nr_endings || graph->incomplete || visit->supposed)
		return;

	free_graph(graph);
	*graph = (struct graph) { .visit = visit, .outcome = outcome, .lenient = true };
	explore(graph);
}

/* The same, but for a strict graph. */
void find_likely_paths(struct graph *graph, struct visit *visit, const struct outcome *outcome)
{
	*graph = (struct graph) { .visit = visit, .outcome = outcome, .strict = true };
	explore(graph);
}
