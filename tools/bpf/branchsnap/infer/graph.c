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
	free(graph->moves);
}

/* The condition codes that @fork tests. */
const struct value *tested_at(const struct fork *fork)
{
	static const struct value nothing;
	const struct insn *insn = fork->state.insn;

	return insn->condition.flags ? &fork->state.machine.values[insn->condition.reg] : &nothing;
}

enum callee_kind callee_kind(const struct image *image, const struct insn *insn)
{
	const struct symbol *callee = symbol_at(image, insn->target);

	if (callee && callee->about->role == ROLE_SAVES_REGISTERS)
		return CALLEE_SAVES_ALL;

	return callee && !(callee->about->flags & SYMBOL_TRACEABLE) ? CALLEE_UNSEEN :
								      CALLEE_COMPILED;
}

/* Add a call that a gap may hide.  Return: its index, or -1 if a probe would have seen it. */
static int unseen_call(struct visit *visit, const struct state *state)
{
	const struct symbol *callee = symbol_at(visit->inquiry->image, state->insn->target);
	const struct waypoint *point = &visit->points[state->point];
	struct call call = {
		.function	= callee ? callee->addr : 0,
		.site		= state->insn->addr,
		.first		= state->point ? point[-1].step : visit->call.first,
		.end		= point->step,
	};

	/*
	 * An indirect callee seldom lacks a probe.  Still allow for that if there are
	 * branches, as the verdict then names a line and must be sure.
	 */
	if (callee && callee->about->role == ROLE_FATAL)
		return -1;
	if (!point->blind && !visit->missed && (callee ? callee->about->flags & SYMBOL_PROBED :
				       !visit->inquiry->trace->recorded))
		return -1;

	visit->inquiry->budget -= visit->nr_calls / 16;
	for (int i = 0; i < visit->nr_calls; i++)
		if (visit->calls[i].site == call.site && visit->calls[i].first == call.first &&
		    visit->calls[i].end == call.end && !visit->calls[i].probed)
			return i;

	return visit->supposed ? -1 : add_call(visit, call);
}

static struct value result_of(struct visit *visit, int index, const struct machine *machine)
{
	const struct call *call = &visit->calls[index];
	bool known = (call->probed && call->has_result) || call == visit->supposed;
	int argument = returned_argument(visit, call);

	if (argument >= 0)
		return machine->values[argument];

	return (struct value) {
		.number = known ? call->result : 0, .source = index, .origin = RETURNED,
		.known = known,
	};
}

static void add_move(struct graph *graph, const struct state *state)
{
	if (graph->nr_moves == graph->room) {
		graph->room = 2 * graph->room + 256;
		graph->moves = must(reallocarray(graph->moves, graph->room, sizeof(struct move)));
	}

	graph->moves[graph->nr_moves++] = (struct move) { state->insn, -1, state->point };
}

/* @state's instruction leaves the function for good. */
static void leave(struct graph *graph, const struct state *state, struct edge edge)
{
	const struct arch *arch = graph->visit->inquiry->image->arch;
	const struct waypoint *point = &graph->visit->points[state->point];
	const struct value *stack = &state->machine.values[arch->stack];
	struct value result = state->machine.values[result_register(arch, graph->outcome)];
	const struct insn *insn = state->insn;
	int call = point->call;

	/* An indirect jump that was not recorded may be a switch, to an unknown case. */
	if (insn->flow == FLOW_JUMP && !insn->target && point->from != insn->addr &&
	    (stack->origin != STACK || stack->number || point->kind != AT_END || call < 0)) {
		graph->incomplete = true;
		return;
	}

	if (point->kind != AT_END || (point->from && point->from != insn->addr))
		return;

	if (insn->flow == FLOW_JUMP && call < 0)
		call = unseen_call(graph->visit, state);
	if (insn->flow != (call < 0 ? FLOW_RETURN : FLOW_JUMP))
		return;

	if (call >= 0 && (!graph->outcome || !graph->outcome->stored))
		result = result_of(graph->visit, call, &state->machine);
	else if (call >= 0 && !result.known)
		result = (struct value) { .source = call, .origin = STORED };

	edge.end = graph->nr_moves;
	graph->endings = grow(graph->endings, graph->nr_endings, sizeof(*graph->endings));
	graph->endings[graph->nr_endings++] = (struct ending) { edge, result };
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
	const struct image *image = graph->visit->inquiry->image;
	const struct insn *insn = state->insn;
	bool here = point->from == insn->addr;
	int call = here ? point->call : unseen_call(graph->visit, state);
	const struct call *callee;
	bool refuses;

	if (call < 0 || (here && point->kind != AT_CALL))
		return false;

	if (graph->nr_moves > edge.first)
		graph->moves[graph->nr_moves - 1].call = call;
	state->point += here;
	callee = &graph->visit->calls[call];
	refuses = callee->probed && !callee->unimportant && !callee->result;
	machine_call(&state->machine, image->arch,
		     refuses ? CALLEE_REFUSES : callee_kind(image, insn),
		     result_of(graph->visit, call, &state->machine));
	return go_to(graph, state, insn->addr + insn->size);
}

/* Run one instruction, whose condition is @taken.  Return: false if the path ends or misfits. */
static bool step(struct graph *graph, struct state *state, enum truth taken, struct edge edge)
{
	struct visit *visit = graph->visit;
	const struct waypoint *point = &visit->points[state->point];
	const struct insn *insn = state->insn;
	bool here = point->from == insn->addr;

	if (here && (point->kind == AT_EXCEPTION || (point->kind == AT_BRANCH && taken))) {
		if (point->kind == AT_EXCEPTION)
			machine_fault(&state->machine);
		state->point++;
		return go_to(graph, state, point->to);
	}

	if (insn->flow == FLOW_NEXT || !taken) {
		machine_run(&state->machine, visit->inquiry->image->arch, insn, taken);
		return !(here && point->straight) && go_to(graph, state, insn->addr + insn->size);
	}

	/* A static key that has flipped since the code was read, or a WARN() that has returned. */
	if (!here && point->straight)
		return graph->lenient && is_patch_site(visit->inquiry, visit->function, insn) &&
		       go_to(graph, state, insn->addr + insn->size);
	if (insn->flow == FLOW_TRAP)
		return state->point && point[-1].from == insn->addr &&
		       go_to(graph, state, insn->addr + insn->size);

	if (insn->flow == FLOW_JUMP && insn_in(visit->function, insn->target))
		return go_to(graph, state, insn->target);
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
		return insn->flow == FLOW_JUMP && !insn->target && point->kind == AT_BRANCH &&
		       point->from == insn->addr;

	if (outcome != UNKNOWN && state->machine.values[insn->condition.reg].origin == LITERAL)
		return graph->lenient && recorded(graph->visit, state) == (outcome ? NO : YES);

	return is_branch(insn) || outcome != UNKNOWN ||
	       machine_chooses(&state->machine, graph->visit->inquiry->image->arch, insn);
}

/* Run on to the next fork. */
static void advance(struct graph *graph, struct state *state, struct edge edge)
{
	struct visit *visit = graph->visit;
	int endings = graph->nr_endings;

	while (--visit->inquiry->budget > 0 && graph->nr_moves < MAX_MOVES) {
		const struct waypoint *point = &visit->points[state->point];
		enum truth outcome = machine_test(&state->machine, state->insn);
		struct fork *fork;
		bool fresh;

		if (point->kind == AT_PLACE && point->from == state->insn->addr) {
			state->point++;
			continue;
		}

		if (is_fork(graph, state, outcome)) {
			fork = fork_at(graph, state, &fresh);
			edge.end = graph->nr_moves;
			fork->edges = grow(fork->edges, fork->nr_edges, sizeof(edge));
			fork->edges[fork->nr_edges++] = edge;
			return;
		}

		add_move(graph, state);
		if (step(graph, state, outcome, edge))
			continue;
		if (endings == graph->nr_endings)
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

	if (only == UNKNOWN)
		only = known;
	if (supposed && known != UNKNOWN && known != only && is_from_call(tested_at(fork)) &&
	    tested_at(fork)->source == supposed - graph->visit->calls)
		return;

	for (enum truth taken = NO; taken <= YES; taken++) {
		struct edge edge = { fork, taken, graph->nr_moves, graph->nr_moves };
		struct state state = fork->state;

		if ((only == UNKNOWN || taken == only) && step(graph, &state, taken, edge))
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

	machine_start(&state.machine, visit->inquiry->image->arch);
	if (state.insn)
		advance(graph, &state, (struct edge) {});

	for (int i = 0; i < graph->nr_forks && graph->nr_forks < MAX_FORKS; i++)
		leave_fork(graph, graph->forks[i]);

	graph->incomplete |= !visit->function->nr_insns;
	graph->incomplete |= graph->nr_forks >= MAX_FORKS || visit->inquiry->budget <= 0;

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
