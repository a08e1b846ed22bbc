// SPDX-License-Identifier: GPL-2.0
/*
 * What a callee has returned, beyond what a probe says.
 */
#include "infer/causes.h"

/* How deeply callees without probes are followed, and how many results one may have. */
#define MAX_UNPROBED	4
#define MAX_RESULTS	8

/*
 * Go back along @trail to the operation that has made the value in @reg, past mere moves.  Sets
 * @first to its place there.  Return: NULL if it is not on the trail, or an opaque one is met.
 */
const struct op *last_write_of(const struct trail *trail, int reg, int *first)
{
	for (*first = 1; *first < trail->nr && !trail->insns[*first]->opaque; ++*first) {
		const struct op *op = last_write(trail->insns[*first], reg);

		if (op &&
		    ((op->code != OP_MOVE && op->code != OP_EXTEND) || op->a.kind != REGISTER))
			return op;
		if (op && op->a.reg == REG_SCRATCH)
			op = last_write(trail->insns[*first], REG_SCRATCH);
		if (op && op->a.kind != REGISTER)
			return op;
		reg = op ? op->a.reg : reg;
	}

	return NULL;
}

/* Where the result at @ending has come from, as returned_argument() says that. */
static int source_at(const struct graph *graph, const struct ending *ending)
{
	const struct value *result = &ending->result;
	struct visit *visit = graph->visit;
	const struct op *op;
	struct trail trail;
	int first;

	if (result->origin == ARGUMENT)
		return result->source;
	if (result->origin == RETURNED)
		return has_only_loaded(visit, &visit->calls[result->source]) ? LOADED : -1;
	if (result->origin != ANY || ending->stored.origin != ANY)
		return -1;

	trail_to(graph, NULL, &ending->edge, 1, &trail);
	op = last_write_of(&trail, visit->inquiry->image->arch->result, &first);
	return op && op->a.kind == MEMORY && (op->code == OP_MOVE || op->code == OP_EXTEND) ?
	       LOADED : -1;
}

/* Has @call only fetched its errno from a structure, or from among its arguments on the stack? */
bool has_only_loaded(struct visit *caller, const struct call *call)
{
	return returned_argument(caller, call) == LOADED;
}

/*
 * Many functions hand back an errno that they were given: "if (IS_ERR(name)) return
 * PTR_ERR(name)".  Return: the register of the argument that @call has returned, LOADED or -1.
 */
int returned_argument(struct visit *caller, const struct call *call)
{
	struct step *steps = caller->inquiry->trace->steps;
	struct step *entry = call->returned ? &steps[call->first - 1] : NULL;
	struct outcome outcome = outcome_for(call->result);
	struct graph graph;
	struct visit visit;

	if (!entry || !has_returned(call, (int)call->result))
		return -1;
	if (entry->looked_at)
		return entry->argument;

	entry->looked_at = true;
	entry->argument = -1;
	visit_of(&visit, caller->inquiry, call);
	find_paths(&graph, &visit, &outcome);

	for (int i = 0; i < graph.nr_endings && !graph.incomplete; i++) {
		int source = source_at(&graph, &graph.endings[i]);

		entry->argument = !i || source == entry->argument ? source : -1;
	}

	/* What has run out of its share of the budget is no answer for later. */
	entry->looked_at = caller->inquiry->budget > 0;
	free_graph(&graph);
	free_visit(&visit);
	return entry->argument;
}

/*
 * Can @caller have taken its recorded branches after its call number @index gave @result?
 * With @passed_on, it must also have returned that.
 */
static bool fits_caller(struct visit *caller, int index, int result, bool passed_on)
{
	struct call old = caller->calls[index];
	struct graph graph;
	bool fits;

	caller->calls[index].result = result;
	caller->supposed = &caller->calls[index];
	find_paths(&graph, caller, caller->outcome);
	fits = graph.incomplete;
	for (int i = 0; i < graph.nr_endings; i++)
		fits |= !passed_on || (is_from_call(&graph.endings[i].result) &&
				       graph.endings[i].result.source == index);

	caller->supposed = NULL;
	caller->calls[index] = old;
	free_graph(&graph);
	return fits;
}

/* The machine does not learn from a branch, so a path may return a result that it knew to be 0. */
bool can_pass_on(struct visit *caller, int index)
{
	return caller->calls[index].returned || !caller->outcome->error ||
	       caller->outcome->stored || fits_caller(caller, index, caller->outcome->error, true);
}

/* The caller's own errno comes first.  A -1 comes last, as it may be no errno and hide one. */
static bool is_likelier(const struct visit *caller, int result, int other)
{
	int own = caller->outcome ? caller->outcome->error : 0;

	return result == own || (other == -1 && other != own);
}

/* A conditional move leaves no record.  But the caller's branches may show what it has chosen. */
static void choose_result(struct visit *caller, struct call *call, const int *results, int nr)
{
	int errnos = 0, others = 0;

	for (int i = 0; i < nr; i++) {
		if (!fits_caller(caller, call - caller->calls, results[i], false))
			continue;

		if (!is_errno(results[i]))
			others++;
		else if (!errnos++ || is_likelier(caller, results[i], call->result))
			call->result = results[i];
	}

	call->has_result = errnos;
	call->doubtful = errnos + others != 1;
}

/* Work out what a callee has returned without a probe, as far as the branches tell. */
void learn_result(struct visit *caller, struct call *call, int depth)
{
	const struct symbol *symbol = symbol_at(caller->inquiry->image, call->function);
	int results[MAX_RESULTS], nr = 0;
	struct graph graph;
	struct visit visit;
	bool all;

	if (call->returned || call->studied || !symbol || !symbol->code || depth == MAX_UNPROBED)
		return;

	call->studied = true;
	visit_of(&visit, caller->inquiry, call);
	find_paths(&graph, &visit, NULL);
	all = !graph.incomplete;

	for (int i = 0; i < graph.nr_endings; i++) {
		struct value value = graph.endings[i].result;
		int known = 0;

		if (value.origin == RETURNED && !value.known) {
			learn_result(&visit, &visit.calls[value.source], depth + 1);
			value.known = visit.calls[value.source].has_result;
			value.number = visit.calls[value.source].result;
			all &= !visit.calls[value.source].doubtful;
		}

		while (known < nr && results[known] != (int)value.number)
			known++;
		all &= value.known && known < MAX_RESULTS;
		if (value.known && known == nr && nr < MAX_RESULTS)
			results[nr++] = value.number;
	}

	if (all && nr == 1) {
		call->has_result = true;
		call->result = *results;
	} else {
		choose_result(caller, call, results, nr);
		call->doubtful |= !all && (visit.adrift || call->probed);
	}

	free_graph(&graph);
	free_visit(&visit);
}
