// SPDX-License-Identifier: GPL-2.0
/*
 * Going on where a result has come out of memory that the machine does not follow: from a table,
 * or from a structure in which this call or a callee has kept it.
 */
#include "infer/causes.h"

/* How many of the last callees may have made an errno, if no result is known. */
#define MAX_PRESUMED	6

static bool is_indirect(const struct visit *visit, const struct call *call)
{
	const struct insn *insn = insn_in(visit->function, call->site);

	return insn && !same_function(visit->inquiry->image, call->function, insn->target);
}

/* A flat log has no results.  What serves a request is called through a pointer, if anything is. */
static void add_presumed(struct search *search)
{
	struct visit *visit = search->visit;
	bool any_indirect = false;
	int left = MAX_PRESUMED;

	for (int i = 0; i < visit->nr_calls; i++)
		any_indirect |= visit->calls[i].probed && is_indirect(visit, &visit->calls[i]);

	for (int i = visit->nr_calls; i-- && left;) {
		const struct call *call = &visit->calls[i];

		if (call->probed && !call->has_no_errno && any_indirect == is_indirect(visit, call))
			add_callee(search, CAUSE_CALLEE, i, MAX_PRESUMED - left--);
	}
}

/* The last call on the way to @ending may have returned NULL, and put its own errno over ours. */
static bool add_replacer(struct search *search, const struct ending *ending)
{
	const struct visit *visit = search->visit;
	struct edge edge = ending->edge;
	int last = -1;

	for (int left = MAX_TRAIL; left && last < 0; left--, edge = *edge.fork->edges) {
		for (int i = edge.end; i-- > edge.first && last < 0;)
			last = search->graph.moves[i].call;
		if (!edge.fork)
			break;
	}

	if (last < 0 || !visit->calls[last].probed ||
	    (visit->calls[last].returned && (visit->calls[last].result ||
					     visit->calls[last].unimportant)) ||
	    !may_store(search->visit, &visit->calls[last]))
		return false;

	add_callee(search, CAUSE_STORED, last, 0);
	return true;
}

/* The instruction that has loaded the result at @ending, or NULL. */
static const struct insn *load_of(struct search *search, const struct ending *ending)
{
	const struct op *op;
	struct trail trail;
	int first;

	trail_to(&search->graph, NULL, &ending->edge, 1, &trail);
	op = last_write_of(&trail, search->visit->inquiry->image->arch->result, &first);
	return op && op->a.kind == MEMORY ? trail.insns[first] : NULL;
}

/* Has the result at @ending been put in a structure, where a callee could replace it? */
bool is_reloaded(struct search *search, const struct ending *ending)
{
	return !search->outcome.stored && !search->visit->call.sink &&
	       ending->stored.origin == ending->result.origin &&
	       ending->stored.source == ending->result.source && load_of(search, ending);
}

/* The node that is the only one with the errno, if it puts that in a structure.  Or else 0. */
static int default_node(const struct refusals *refusals)
{
	const struct outline *outline = refusals->outline;
	int found = 0;

	for (int i = 1; outline && i < outline->nr_nodes; i++) {
		if (!has_its_errno(refusals, i))
			continue;
		if (found || !token_is(&outline->tokens[outline->nodes[i].first + 1], "->"))
			return 0;
		found = i;
	}

	return found;
}

/* Can the result of @call have been the errno too, and have been put over a default? */
static bool may_replace(const struct search *search, const struct call *call)
{
	return call->handed && call->probed && !call->has_no_errno &&
	       (!call->returned || has_returned(call, search->outcome.error));
}

/*
 * Explain the constant at @ending.  It may be a default, which the function has put in a structure
 * for its callees to replace, and has loaded again.  If no one check has settled on that, the
 * answer is that nothing has replaced it.
 */
void explain_constant(struct search *search, const struct ending *ending)
{
	bool kept = is_literal_errno(&ending->stored) && is_reloaded(search, ending);
	int nr, node = kept ? default_node(&search->refusals) : 0;

	for (int i = 0; kept && i < search->visit->nr_calls; i++)
		if (may_replace(search, &search->visit->calls[i]))
			add_callee(search, CAUSE_CALLEE, i, 1);

	nr = search->nr;
	if ((kept && add_replacer(search, ending)) ||
	    (go_back(search, ending->edge, NULL, 0) && search->nr <= nr + 1) || !node)
		return;

	if (!has_gap(search->visit))
		search->nr = nr;
	add_test_cause(search, node, 0, NULL, (struct cause) {
		.rank = -1, .line.addr = search->visit->call.function, .call = -1,
		.point = search->visit->nr_points
	});
}

/* Is the result at @ending loaded from the very field that has the function's one errno? */
static bool loads_default(struct search *search, const struct ending *ending)
{
	const struct outline *outline = search->refusals.outline;
	const struct insn *load = load_of(search, ending);
	int node = default_node(&search->refusals);

	return node && load && mentions(outline, spot_of(search->visit->function, load)->node,
					&outline->tokens[outline->nodes[node].variable]);
}

/*
 * The result at @ending is loaded.  Add those that can have put it there.  Return: true if one
 * is shown to have: a callee that has refused and has stored it, or the function's own default.
 */
bool add_keepers(struct search *search, const struct ending *ending)
{
	struct ending stored = { ending->edge, ending->stored, ending->stored, {} };

	if (!search->outcome.error)
		return false;

	search->in_memory = true;
	if (stored.result.origin == STORED &&
	    may_store(search->visit, &search->visit->calls[stored.result.source])) {
		const struct insn *load = stored.result.flags ? NULL : load_of(search, ending);

		for (int i = 0; load && i < load->nr_ops; i++)
			if (load->ops[i].a.kind == MEMORY)
				stored.result.number = load->ops[i].a.number;
		explain_ending(search, &stored);
		return true;
	}

	if (is_literal_errno(&stored.result) &&
	    (int)stored.result.number == search->outcome.error) {
		explain_ending(search, &stored);
		return loads_default(search, ending);
	}

	if (search->visit->inquiry->trace->flat &&
	    (search->outcome.stored || search->visit->call.sink))
		add_presumed(search);
	return false;
}

/* If @load is that in "err = table[i].error; if (err < 0)", add that test. */
static bool add_table(struct search *search, const struct insn *load)
{
	struct cause cause = {
		.line.addr = load->addr, .call = -1, .point = search->visit->nr_points
	};
	const struct outline *outline = search->refusals.outline;
	int node = outline ? spot_of(search->visit->function, load)->node : 0, test;
	const struct node *about = node ? &outline->nodes[node] : NULL;

	if (!about || !about->variable || !about->nr_next || about->variable + 3 >= about->end ||
	    !token_is(&outline->tokens[about->variable + 3], "["))
		return false;

	test = landing(outline, *about->next);
	if (outline->nodes[test].kind != NODE_TEST ||
	    !mentions(outline, test, &outline->tokens[about->variable]))
		test = node;

	cause.because[cause.nr_because++] = line_of_node(search->visit->function, node, load->addr);
	add_test_cause(search, test, 0, NULL, cause);
	return true;
}

/* The operation of @insn that writes @place, a register or a variable on the stack, or NULL. */
static const struct op *write_to(const struct insn *insn, struct operand place)
{
	if (place.kind == REGISTER)
		return last_write(insn, place.reg);

	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
		if (op->to.kind == MEMORY && op->to.reg == place.reg &&
		    op->to.number == place.number)
			return op;

	return NULL;
}

/* Do all paths through @edge have what is then at @place from a table?  Adds those that do. */
static bool add_tables_along(struct search *search, struct edge edge, struct operand place,
			     int *left)
{
	const struct arch *arch = search->visit->inquiry->image->arch;
	bool all = edge.fork && --*left > 0;

	for (int i = edge.end; i-- > edge.first;) {
		const struct move *move = &search->graph.moves[i];
		const struct op *op = write_to(move->insn, place);

		if (move->insn->opaque || (op && op->code != OP_MOVE && op->code != OP_EXTEND) ||
		    (move->call >= 0 && place.kind == REGISTER &&
		     arch->clobbered & 1ULL << place.reg))
			return false;
		if (op && op->a.kind != REGISTER &&
		    (op->a.kind != MEMORY || op->a.reg != arch->stack))
			return op->a.kind != CONSTANT && add_table(search, move->insn);
		place = op ? op->a : place;
	}

	for (int i = 0; all && i < edge.fork->nr_edges; i++)
		all = !write_to(edge.fork->state.insn, place) &&
		      add_tables_along(search, edge.fork->edges[i], place, left);

	return all;
}

/* Return: true if the result at @ending is from a table, on every path. */
bool add_tables(struct search *search, const struct ending *ending)
{
	struct operand result = { REGISTER, search->visit->inquiry->image->arch->result, 0 };
	int left = MAX_TRAIL;

	return !search->outcome.stored && !search->visit->call.sink &&
	       add_tables_along(search, ending->edge, result, &left);
}
