// SPDX-License-Identifier: GPL-2.0
/*
 * What was the last to be stored in a CELL: the place in memory where a caller looks for an errno.
 *
 * The search goes back along a call's paths, and into its callees, as far as a store that is
 * certain to be to the cell.  Any value on the way can be what the caller has found.
 */
#include "infer/causes.h"

/**
 * struct effect - what a call may have left in the cell, beyond the sources that are noted
 * @cell: that for which this was worked out
 * @arguments: a bit for each register whose argument it may have left there
 * @known: it has been worked out
 * @certain: each of its paths stores something there
 */
struct effect {
	struct cell cell;
	__u64 arguments;
	bool known, certain;
};

/**
 * struct pass - the search in one call
 * @sources: what has been found in all calls
 * @visit: the call
 * @graph: its paths
 * @effect: its own, so far
 * @callees: those of its callees
 * @depth: how many callers it has in this search
 */
struct pass {
	struct sources *sources;
	struct visit visit;
	struct graph graph;
	struct effect effect, *callees;
	int depth;
};

static struct effect search_call(struct sources *sources, struct visit *caller,
				 const struct call *call, struct cell cell, int depth);

/* Return: true if @value is known to be @distance from the pointer in the holders of @cell. */
static bool is_near(const struct cell *cell, const struct value *value, __s64 *distance)
{
	*distance = value->origin == MEMBER || value->origin == STACK ? value->number : 0;
	if (cell->own)
		return value->origin == STACK;

	return (value->origin == ARGUMENT || value->origin == MEMBER) &&
	       cell->holders & 1ULL << value->source;
}

static struct access *add_access(struct graph *graph, const struct insn *insn, int call)
{
	graph->visit->inquiry->budget -= 16;
	graph->accesses = grow(graph->accesses, graph->nr_accesses, sizeof(*graph->accesses));
	graph->accesses[graph->nr_accesses] = (struct access) { .addr = insn->addr, .call = call };
	return &graph->accesses[graph->nr_accesses++];
}

static struct value operand_value(const struct machine *machine, const struct insn *insn,
				  struct operand operand)
{
	if (operand.kind == CONSTANT)
		return (struct value) { operand.number, insn->addr, LITERAL, true, 0, 0 };

	return operand.kind == REGISTER ? machine->values[operand.reg] : (struct value) {};
}

/* @insn stores @value near @base.  Note if that is a pointer to the cell. */
static void note_pointer(struct graph *graph, const struct insn *insn, const struct value *value,
			 const struct value *base)
{
	const struct cell *cell = graph->visit->cell;
	__s64 distance;

	if (!is_near(cell, value, &distance) ||
	    (cell->own && (__u64)cell->offset - distance >= ARGUMENT_SIZE))
		return;

	graph->saved |= !cell->own;
	/* The machine follows an argument onto the stack, but no other pointer. */
	if (!cell->shared && (value->origin != ARGUMENT || base->origin != STACK))
		graph->escape = insn->addr;
}

/* Note how @insn may change the visit's cell.  Return: 1 + the index of that access, or 0. */
int note_access(struct graph *graph, const struct insn *insn, const struct machine *machine,
		const struct call *callee)
{
	const struct arch *arch = graph->visit->inquiry->image->arch;
	const struct cell *cell = graph->visit->cell;
	struct access *access = NULL;
	__s64 distance;

	if (!cell)
		return 0;

	if (callee) {
		access = add_access(graph, insn, callee - graph->visit->calls);
		for (int i = 0, nr = 0; i < NR_REGS; i++)
			if (arch->arguments & 1ULL << i)
				access->values[nr++] = machine->values[i];
	}

	/* The machine forgets all registers here. */
	for (int i = 0; insn->opaque && !cell->shared && !cell->own && i < NR_REGS; i++)
		if (is_near(cell, &machine->values[i], &distance))
			graph->escape = insn->addr;

	for (const struct op *op = insn->ops; !callee && op < insn->ops + insn->nr_ops; op++) {
		const struct value *base = &machine->values[op->to.reg];
		struct value a = operand_value(machine, insn, op->a);
		bool certain, possible;
		__u64 into;

		if (op->to.kind != MEMORY)
			continue;

		note_pointer(graph, insn, &a, base);
		certain = is_near(cell, base, &distance);
		possible = cell->shared ? base->origin != STACK :
					  graph->saved && base->origin == ANY;
		into = (certain ? cell->offset - distance : cell->field) - (__u64)op->to.number;

		/* One store may set the field before or after it too. */
		if (op->size >= 4 && (certain ? into < (__u64)op->size : possible && !into)) {
			access = add_access(graph, insn, -1);
			access->certain = certain;
			if (op->code == OP_MOVE && (!into || (a.origin == LITERAL && !a.number)))
				*access->values = a;
		}
	}

	return access ? graph->nr_accesses : 0;
}

/* The cell of the callee that has left @value in its caller's variable, or in a structure. */
struct cell cell_of(const struct value *value)
{
	__u64 holders = value->flags ? 1ULL << (value->flags - 1) : 0;

	return (struct cell) { holders, value->number, value->number, !holders, false, false };
}

static bool may_be_errno(const struct pass *pass, const struct value *value)
{
	return !value->known || (int)value->number == pass->visit.outcome->error;
}

/* Add the source of @value.  Return: false if it may be the errno, and has no known source. */
static bool add_value(struct pass *pass, const struct value *value)
{
	struct sources *sources = pass->sources;
	struct visit *visit = &pass->visit;
	struct call *call;

	if (!may_be_errno(pass, value))
		return true;
	if (visit->cell->blind)
		return false;

	if (value->origin == ARGUMENT) {
		pass->effect.arguments |= 1ULL << value->source;
		return true;
	}

	if (value->origin == LITERAL) {
		sources->others = true;
		return true;
	}

	if (value->origin == STORED) {
		sources->others = true;
		return value->flags && !search_call(sources, visit, &visit->calls[value->source],
						    cell_of(value), pass->depth).arguments;
	}

	if (value->origin != RETURNED && (value->origin != DERIVED || !value->known))
		return false;

	call = &visit->calls[value->source];
	if (!is_writer(visit, call))
		return !value->known && call->has_result && !call->doubtful;

	if (!call->probed || (sources->writer.probed && sources->writer.first != call->first))
		sources->others = true;
	else
		sources->writer = *call;
	return true;
}

/* Code without a probe has made the calls with one that are among the steps of @call. */
static void search_beneath(struct pass *pass, const struct call *call)
{
	struct inquiry *inquiry = pass->visit.inquiry;
	struct cell cell = { .field = pass->visit.cell->field, .shared = true };

	inquiry->budget -= (call->end - call->first) / 16;
	for (int i = call->first; i < call->end && inquiry->budget > 0; i++) {
		struct call callee;

		if (inquiry->trace->steps[i].kind != STEP_ENTRY)
			continue;

		if (call_beneath(inquiry, call, i, &callee) &&
		    inquiry->trace->steps[i].round != inquiry->trace->round &&
		    search_call(pass->sources, &pass->visit, &callee, cell, pass->depth).arguments)
			pass->sources->unknown = call->site;
		i = callee.end;
	}
}

/* The cell as the callee at @access sees it: from the pointer that comes closest to it. */
static struct cell lend_cell(struct pass *pass, const struct access *access, bool *lends_stack)
{
	__u64 arguments = pass->visit.inquiry->image->arch->arguments;
	const struct cell *own = pass->visit.cell;
	const struct value *value = access->values;
	struct cell cell = { 0, own->field, own->field, own->shared, false, own->blind };
	__s64 distance;

	for (int i = 0; i < NR_REGS; value += arguments >> i++ & 1) {
		if (!(arguments & 1ULL << i))
			continue;

		*lends_stack |= value->origin == STACK;
		if (!is_near(own, value, &distance))
			continue;

		if (cell.holders && own->offset - distance != cell.offset && !own->shared)
			pass->sources->unknown = access->addr;
		if (!cell.holders || llabs(own->offset - distance) < abs(cell.offset)) {
			cell.holders = 0;
			cell.offset = own->offset - distance;
		}
		if (own->offset - distance == cell.offset)
			cell.holders |= 1ULL << i;
	}

	return cell;
}

/* Return: true if the call at @access is certain to have stored in the cell. */
static bool pass_call(struct pass *pass, const struct access *access)
{
	__u64 arguments = pass->visit.inquiry->image->arch->arguments;
	struct effect *effect = &pass->callees[access->call];
	struct call *call = &pass->visit.calls[access->call];
	bool lends_stack = false;
	struct cell cell = lend_cell(pass, access, &lends_stack);

	call->site = access->addr;

	/* The pointer may be in a structure that the callee gets. */
	if (!cell.holders && !cell.shared && lends_stack && pass->graph.saved)
		pass->sources->unknown = access->addr;
	if (!cell.holders && cell.shared && !call->probed)
		search_beneath(pass, call);
	if (!cell.holders && !cell.shared)
		return false;

	if (!effect->known || effect->cell.holders != cell.holders ||
	    effect->cell.offset != cell.offset)
		*effect = search_call(pass->sources, &pass->visit, call, cell, pass->depth);

	for (int i = 0, nr = 0; i < NR_REGS; nr += arguments >> i++ & 1)
		if (effect->arguments & 1ULL << i && !add_value(pass, &access->values[nr]))
			pass->sources->unknown = access->addr;

	return effect->certain;
}

/* Return: true if nothing that was stored before @access can have lasted. */
static bool pass_access(void *data, const struct access *access)
{
	struct pass *pass = data;

	if (access->call >= 0)
		return pass_call(pass, access);

	if (!add_value(pass, access->values))
		pass->sources->unknown = access->addr;
	pass->sources->placed |= access->certain && may_be_errno(pass, access->values);
	return access->certain;
}

/* Go back along each path until an access @stops that.  Return: true if one has on all paths. */
bool pass_back(const struct graph *graph, bool (*stops)(void *data, const struct access *access),
	       void *data)
{
	bool *seen = must(calloc(graph->nr_forks + 1, sizeof(*seen))), all = true;
	struct edge *edges = NULL;
	int nr = 0;

	for (int i = 0; i < graph->nr_endings; i++) {
		int access = graph->endings[i].handed.access;

		if (access && stops(data, &graph->accesses[access - 1]))
			continue;

		edges = grow(edges, nr, sizeof(*edges));
		edges[nr++] = graph->endings[i].edge;
	}

	for (int i = 0; i < nr; i++) {
		struct edge edge = edges[i];

		for (; edge.end > edge.first; edge.end--) {
			int access = graph->moves[edge.end - 1].handed.access;

			if (access && stops(data, &graph->accesses[access - 1]))
				break;
		}
		if (edge.end > edge.first || (edge.fork && seen[edge.fork->index]))
			continue;

		all &= !!edge.fork;
		for (int j = 0; edge.fork && j < edge.fork->nr_edges; j++) {
			seen[edge.fork->index] = true;
			edges = grow(edges, nr, sizeof(*edges));
			edges[nr++] = edge.fork->edges[j];
		}
	}

	free(edges);
	free(seen);
	return all;
}

/* The log has left out what @call did.  Its code may still show that it leaves the cell alone. */
static struct effect search_code(struct sources *sources, struct visit *caller,
				 const struct call *call, struct cell cell, int depth)
{
	struct call any = {
		.function = call->function, .site = call->site, .first = call->first,
		.end = call->first
	};
	struct sources found = {};
	struct cell blind = cell;

	blind.blind = true;
	search_call(&found, caller, &any, blind, depth);
	if (found.unknown)
		sources->unknown = call->site;

	return (struct effect) { cell, 0, true, false };
}

static struct effect search_call(struct sources *sources, struct visit *caller,
				 const struct call *call, struct cell cell, int depth)
{
	struct pass pass = { sources, .effect = { cell, 0, true, 0 }, .depth = depth + 1 };
	struct trace *trace = caller->inquiry->trace;
	struct outcome outcome = *caller->outcome, returned = outcome_for(call->result);
	/* A callee may store nothing if it succeeds or asks for a retry, which its result tells. */
	bool known = !depth && call->returned && call->has_result;

	if (call->probed)
		trace->steps[call->first - 1].round = trace->round;

	/* A log has all calls that have ended with an errno in the request. */
	if (call->unimportant && cell.shared)
		return pass.effect;
	if (depth == MAX_DEPTH || caller->inquiry->budget <= 0 ||
	    (cell.blind && sources->unknown)) {
		sources->unknown = call->site;
		return pass.effect;
	}
	if (call->unimportant)
		return search_code(sources, caller, call, cell, depth);

	outcome.stored = true;
	visit_of(&pass.visit, caller->inquiry, call);
	pass.visit.outcome = &outcome;
	pass.visit.cell = &cell;
	pass.visit.missed |= cell.blind;
	find_paths(&pass.graph, &pass.visit, known ? &returned : NULL);
	pass.callees = must(calloc(pass.visit.nr_calls + 1, sizeof(*pass.callees)));
	pass.effect.certain = pass_back(&pass.graph, pass_access, &pass) &&
			      pass.graph.nr_endings && !pass.graph.incomplete;

	if (cell.holders && (pass.graph.incomplete || !pass.graph.nr_endings))
		sources->unknown = call->site;
	sources->unknown = pass.graph.escape ?: sources->unknown;

	free(pass.callees);
	free_graph(&pass.graph);
	free_visit(&pass.visit);
	return pass.effect;
}

/* Where the errno of @caller can be from, if its @call has left that in @cell. */
struct sources sources_of(struct visit *caller, const struct call *call, struct cell cell)
{
	struct sources sources = {};
	struct effect effect;

	caller->inquiry->trace->round++;
	effect = search_call(&sources, caller, call, cell, 0);
	sources.possible = effect.arguments || sources.others || sources.writer.probed ||
			   sources.unknown;
	sources.certain = effect.certain;

	/* Unless a store is seen, the errno may be from before the call or from another CPU. */
	if (effect.arguments || !(sources.others || sources.writer.probed) || !sources.placed ||
	    (cell.shared && !effect.certain))
		sources.unknown = sources.unknown ?: call->site;

	return sources;
}
