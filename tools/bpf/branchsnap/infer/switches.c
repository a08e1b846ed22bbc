// SPDX-License-Identifier: GPL-2.0
/*
 * Jumps through a table whose target has not been seen.  The capture does not have the tables.
 */
#include "infer/graph.h"

/* How many instructions before the jump through a table its index is bounded. */
#define TABLE_LOOKUP	12

/* Could @state be a switch, to an unknown case?  A tail call leaves no frame, and has no index. */
bool may_switch(const struct visit *visit, const struct state *state)
{
	const struct value *stack = &state->machine.values[visit->inquiry->image->arch->stack];
	const struct waypoint *point = &visit->points[state->point];
	const struct insn *insn = state->insn;

	if (insn->flow != FLOW_JUMP || insn->target || point->from == insn->addr)
		return false;
	if (stack->origin != STACK || stack->number)
		return true;

	/* The way to a tail call matters only for what is stored on it. */
	if (point->kind == AT_END && point->call >= 0 &&
	    !(visit->outcome && visit->outcome->stored))
		return false;

	while (insn > visit->function->insns && state->insn - --insn < TABLE_LOOKUP)
		for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
			if (op->code == OP_AND || op->code == OP_LEFT || op->code == OP_RIGHT ||
			    (op->code == OP_COMPARE_UNSIGNED && op->b.kind == CONSTANT) ||
			    (op->code == OP_COMPARE && op->b.kind == CONSTANT && op->b.number > 1))
				return true;

	return false;
}

/*
 * Most cases of a jump table begin where no other instruction leads.  Make a fork for each such
 * place, with that in REG_SCRATCH.  There may be other cases, so the path stays a loose end.
 */
void guess_cases(struct graph *graph, struct state state, struct edge edge)
{
	const struct function *function = graph->visit->function;
	const struct waypoint *point = &graph->visit->points[state.point];

	if (point->straight ||
	    (graph->visit->watched && graph->visit->watched[state.insn - function->insns]))
		return;

	for (int i = 1; i < function->nr_insns; i++) {
		state.machine.values[REG_SCRATCH].number = function->insns[i].addr;
		if (!function->ways_in[i] && function->insns[i].flow != FLOW_TRAP)
			come_to_fork(graph, &state, edge);
	}
}
