// SPDX-License-Identifier: GPL-2.0
/*
 * What a call's paths have HANDED on: put in memory, or given to a callee that could.
 */
#include "infer/graph.h"

static void add_constant(struct handed *handed, __s32 source)
{
	handed->several |= source && handed->constant && source != handed->constant;
	handed->constant = source ?: handed->constant;
}

static void hand(struct visit *visit, const struct value *value, struct handed *handed)
{
	if (is_from_call(value))
		visit->calls[value->source].handed = true;
	if (is_literal_errno(value) && visit->outcome &&
	    (int)value->number == visit->outcome->error)
		add_constant(handed, value->source);
}

/* Note what @insn is about to hand on, in its move and in the calls.  @callee may be NULL. */
struct handed note_handed(struct graph *graph, const struct insn *insn,
			  const struct machine *machine, const struct call *callee)
{
	struct handed handed = { .access = note_access(graph, insn, machine, callee) };
	bool calls = insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP;
	struct visit *visit = graph->visit;

	for (int i = 0; calls && i < NR_REGS; i++)
		if (visit->inquiry->image->arch->arguments & 1ULL << i)
			hand(visit, &machine->values[i], &handed);

	for (const struct op *op = insn->ops; !calls && op < insn->ops + insn->nr_ops; op++) {
		struct value value = { op->a.number, insn->addr, LITERAL, true, 0, 0 };

		if (op->to.kind == REGISTER || (op->a.kind != REGISTER && op->a.kind != CONSTANT))
			continue;

		value = op->a.kind == CONSTANT ? value : machine->values[op->a.reg];
		hand(visit, &value, &handed);
	}

	if (!calls)
		note_loads(graph, insn, machine);

	/* A fork has no move. */
	if (graph->nr_moves && graph->moves[graph->nr_moves - 1].insn == insn)
		graph->moves[graph->nr_moves - 1].handed = handed;
	return handed;
}

static void add_handed(struct handed *sum, const struct handed *handed)
{
	add_constant(sum, handed->constant);
	sum->several |= handed->several;
}

static void add_edge(const struct graph *graph, struct edge edge, bool *seen, struct handed *sum)
{
	for (int i = edge.first; i < edge.end; i++)
		add_handed(sum, &graph->moves[i].handed);

	if (!edge.fork || seen[edge.fork->index])
		return;

	seen[edge.fork->index] = true;
	for (int i = 0; i < edge.fork->nr_edges; i++)
		add_edge(graph, edge.fork->edges[i], seen, sum);
}

/* The sum of the paths that have come to an ending.  The log has ruled out all others. */
struct handed handed_in(const struct graph *graph)
{
	bool *seen = must(calloc(graph->nr_forks + 1, sizeof(*seen)));
	struct handed sum = {};

	for (int i = 0; i < graph->nr_endings; i++) {
		add_handed(&sum, &graph->endings[i].handed);
		add_edge(graph, graph->endings[i].edge, seen, &sum);
	}

	free(seen);
	return sum;
}
