// SPDX-License-Identifier: GPL-2.0
/*
 * The RIVALS of a result that was loaded from the stack: all else that can have put it there.
 *
 * The machine gives a variable one source.  But it does not know where a frame's structures end,
 * nor what a callee does with a pointer.  So go back from the ending, and look into each callee
 * that has got an address near the variable.
 */
#include "infer/causes.h"

/**
 * struct contest - the search for the rivals in one variable
 * @search: it gets an ending for each
 * @ending: the one whose result is in doubt
 * @offset: the variable's
 * @escaped: its address is in memory, so any callee may have that
 * @cleared: the callee that the machine has named is shown to store nothing there
 * @earlier: a callee before that one may have
 * @doubtful: and so may something else
 */
struct contest {
	struct search *search;
	struct ending ending;
	int offset;
	bool escaped, cleared, earlier, doubtful;
};

static bool same_source(const struct value *a, const struct value *b)
{
	return a->origin == b->origin && a->source == b->source &&
	       (a->origin != STORED || a->number == b->number);
}

/* Note the variables on the stack from which @insn loads what may be an errno. */
void note_loads(struct graph *graph, const struct insn *insn, const struct machine *machine)
{
	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++) {
		struct load load;
		int i = 0;

		if (op->to.kind != REGISTER || op->to.reg >= REG_FLAGS ||
		    !(machine_lent(machine, op->a, op->size, &load) ||
		      machine_lent(machine, op->b, op->size, &load)))
			continue;

		while (i < graph->nr_loads && (graph->loads[i].offset != load.offset ||
					       !same_source(&graph->loads[i].value, &load.value)))
			i++;
		if (i == graph->nr_loads) {
			graph->loads = grow(graph->loads, graph->nr_loads, sizeof(load));
			graph->loads[graph->nr_loads++] = load;
		}
	}
}

static void add_rival(struct contest *contest, struct value value)
{
	struct graph *graph = &contest->search->graph;

	for (int i = 0; i < graph->nr_endings; i++)
		if (same_source(&graph->endings[i].result, &value))
			return;

	graph->endings = grow(graph->endings, graph->nr_endings, sizeof(*graph->endings));
	graph->endings[graph->nr_endings] = contest->ending;
	graph->endings[graph->nr_endings++].result = value;
}

/* What the call at @access may have STORED in the variable, by its nearest pointer. */
static struct value stored_by(const struct contest *contest, const struct access *access)
{
	__u64 arguments = contest->search->visit->inquiry->image->arch->arguments;
	struct value stored = { .number = ARGUMENT_SIZE, .source = access->call };
	const struct value *value = access->values;

	for (int i = 0; i < NR_REGS; value += arguments >> i++ & 1)
		if (arguments & 1ULL << i && value->origin == STACK &&
		    (__u64)contest->offset - value->number < (__u64)stored.number)
			stored = (struct value) {
				contest->offset - value->number, access->call, STORED, 0, 1 + i, 0
			};

	return stored;
}

static bool pass_callee(struct contest *contest, const struct access *access)
{
	const struct value *named = &contest->ending.result;
	struct visit *visit = contest->search->visit;
	struct value stored = stored_by(contest, access);
	struct call *call = &visit->calls[access->call];
	bool earlier = named->origin == STORED && call->first < visit->calls[named->source].first;
	struct sources sources;

	call->site = access->addr;
	if (contest->escaped && !earlier && !call->unimportant && may_store(visit, call))
		add_callee(contest->search, CAUSE_STORED, access->call, 0);
	if (stored.origin != STORED)
		return false;

	sources = sources_of(visit, call, cell_of(&stored));
	if (same_source(&stored, named)) {
		contest->cleared = !sources.possible;
	} else if (sources.possible) {
		bool likely = earlier && (sources.placed || !stored.number);

		/* An earlier callee with another pointer has most often got a neighbour. */
		if (likely || !earlier || stored.number == named->number)
			add_rival(contest, stored);
		contest->earlier |= likely;
		contest->doubtful |= !likely;
	}

	return sources.possible && sources.certain;
}

/* Return: true if nothing that was in the variable before @access can have lasted. */
static bool pass_access(void *data, const struct access *access)
{
	struct contest *contest = data;
	const struct value *named = &contest->ending.result, *value = access->values;

	if (access->call >= 0)
		return pass_callee(contest, access);

	/* The machine has seen the function's own stores, so any other is after the load. */
	if (named->origin != STORED || same_source(value, named))
		return same_source(value, named);

	if (value->known && (int)value->number != contest->search->outcome.error)
		return true;

	if (value->origin == LITERAL || value->origin == RETURNED || value->origin == STORED)
		add_rival(contest, *value);
	else
		add_unknown(contest->search, access->addr, REASON_MEMORY);
	contest->doubtful = true;
	return true;
}

/* Keep the endings of @graph whose result has the source of @value, or else all others. */
static void keep_endings(struct graph *graph, const struct value *value, bool same)
{
	int kept = 0;

	for (int i = 0; i < graph->nr_endings; i++)
		if (same_source(&graph->endings[i].result, value) == same)
			graph->endings[kept++] = graph->endings[i];

	graph->nr_endings = kept;
}

static void hold_contest(struct contest *contest)
{
	struct cell cell = { .offset = contest->offset, .own = true };
	struct search *search = contest->search;
	struct graph graph;

	search->visit->cell = &cell;
	(search->graph.strict ? find_likely_paths : find_paths)(&graph, search->visit,
								 search->graph.outcome);
	search->visit->cell = NULL;

	keep_endings(&graph, &contest->ending.result, true);
	contest->escaped = graph.escape;
	contest->doubtful = graph.escape || graph.incomplete;
	pass_back(&graph, pass_access, contest);
	if (contest->cleared && contest->earlier && !contest->doubtful)
		keep_endings(&search->graph, &contest->ending.result, false);
	free_graph(&graph);
}

/* Add an ending for each rival, and drop those whose callee has only got a neighbour. */
void add_rivals(struct search *search)
{
	const struct graph *graph = &search->graph;

	for (int i = 0; search->outcome.error && i < graph->nr_loads; i++) {
		int j = 0;

		while (j < graph->nr_endings &&
		       !same_source(&graph->endings[j].result, &graph->loads[i].value))
			j++;
		if (j < graph->nr_endings)
			hold_contest(&(struct contest) {
				search, graph->endings[j], graph->loads[i].offset, 0, 0, 0, 0
			});
	}
}
