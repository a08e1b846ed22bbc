// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the causes of one call's result, by going back from the end of each of its paths.
 *
 * The code and the source are two witnesses.  A fork is OPEN if its other direction could
 * have led to a success, and CONFIRMED if it stands for a refusal.  The last fork that is
 * both has decided.  One that is only open is most often a guard or a retry, but may be a
 * check that a macro hides.  So it is ruled out only if an earlier fork is both, or an
 * earlier callee has returned that very errno.
 */
#include <errno.h>

#include "infer/causes.h"

/* How many open forks in a row can be guards. */
#define MAX_GUARDS	256
/* Without the source, how many open forks are candidates. */
#define MAX_GUESSES	3

/* An open fork that has run after the one that is being judged, and the test it is filed under. */
struct guard {
	const struct guard *later;
	const struct fork *fork;
	int test;
};

static bool go_back(struct search *search, struct edge edge, const struct guard *guards, int nr);

static bool same_line(const struct line *a, const struct line *b)
{
	return a->file ? a->debug == b->debug && a->scope == b->scope && a->line == b->line :
			 a->addr == b->addr;
}

/* Return: the cause in the list, or NULL if it is there already or there is no room. */
struct cause *add_cause(struct search *search, struct cause cause)
{
	for (struct cause *old = search->causes; old < search->causes + search->nr; old++) {
		if (old->kind == cause.kind && old->call == cause.call &&
		    same_line(&old->line, &cause.line)) {
			old->rank = old->rank < cause.rank ? old->rank : cause.rank;
			return NULL;
		}
	}

	if (search->nr == MAX_CANDIDATES)
		return NULL;

	search->causes[search->nr] = cause;
	search->causes[search->nr].refused = -1;
	return &search->causes[search->nr++];
}

static void add_unknown(struct search *search, __u64 addr, const char *reason)
{
	add_cause(search, (struct cause) {
		.kind = CAUSE_UNKNOWN, .rank = 100, .line.addr = addr, .call = -1, .reason = reason
	});
}

static void add_callee(struct search *search, int kind, int call, int rank)
{
	add_cause(search, (struct cause) {
		.kind = kind, .rank = rank, .line.addr = search->visit->calls[call].site, .call = call
	});
}

/* The trail to @insn, which comes at the end of each of @edges. */
void trail_to(const struct graph *graph, const struct insn *insn, const struct edge *edges,
	      int nr_edges, struct trail *trail)
{
	*trail = (struct trail) { .insns = { insn }, .nr = 1 };

	while (trail->nr < MAX_TRAIL) {
		trail->unclear |= nr_edges > 1 && trail->nr < MAX_TRAIL / 8;
		for (int i = edges->end; i-- > edges->first && trail->nr < MAX_TRAIL;)
			trail->insns[trail->nr++] = graph->moves[i].insn;
		if (!edges->fork || trail->nr == MAX_TRAIL || nr_edges > 1)
			return;

		trail->insns[trail->nr++] = edges->fork->state.insn;
		nr_edges = edges->fork->nr_edges;
		edges = edges->fork->edges;
	}
}

/* Had the errno been made before @fork? */
bool holds_result(const struct search *search, const struct fork *fork)
{
	const struct value *values = fork->state.machine.values;

	for (int i = 0; is_literal_errno(&search->result) && i < NR_VALUES; i++)
		if (is_literal_errno(&values[i]) && values[i].source == search->result.source)
			return true;

	return false;
}

/* The node that the call number @index is made in, or 0. */
static int node_of_call(const struct search *search, int index)
{
	const struct function *function = search->visit->function;
	const struct insn *insn = index < 0 ? NULL : insn_in(function, search->visit->calls[index].site);

	return insn && search->refusals.outline ? spot_of(function, insn)->node : 0;
}

/* Does @test look at what the call number @index has returned? */
static bool looks_at(const struct search *search, int test, int index)
{
	const struct outline *outline = search->refusals.outline;

	for (int node = node_of_call(search, index); node; node = node_above(outline, node))
		if (node == test || (outline->nodes[node].variable &&
				     mentions(outline, test, &outline->tokens[outline->nodes[node].variable])))
			return true;

	return false;
}

/* The call number @index, if it has made the errno that is being explained, or else NULL. */
struct call *refusing_callee(struct search *search, int index)
{
	struct call *call = index < 0 ? NULL : &search->visit->calls[index];
	const struct outline *outline = search->refusals.outline;

	if (!call || !search->outcome.error)
		return NULL;

	for (int node = node_of_call(search, index); node; node = node_above(outline, node))
		if (drops_result(outline, node))
			return NULL;

	learn_result(search->visit, call, 0);
	return has_returned(call, search->outcome.result) &&
	       returned_argument(search->visit, call) < 0 ? call : NULL;
}

static int tested_call(const struct fork *fork)
{
	return fork && is_from_call(tested_at(fork)) ? tested_at(fork)->source : -1;
}

static void pass(struct search *search, const struct insn *insn)
{
	const struct arch *arch = search->visit->inquiry->image->arch;
	int node = spot_of(search->visit->function, insn)->node;

	note_passed(&search->refusals, arch, insn);
	if (node && has_effect(arch, insn))
		search->next_effect = node;
}

/* The test in a caller that has made the errno of what the inlined helper with @node gave. */
static int translator_of(const struct refusals *refusals, int node)
{
	const struct outline *outline = refusals->outline;
	int found = 0;

	while (refusals->outcome.error && node_above(outline, node)) {
		const struct outline_scope *scope = &outline->scopes[outline->nodes[node].scope];

		for (int i = scope->entry; i < scope->end_node; i++)
			if (has_its_errno(refusals, i))
				return found;

		node = node_above(outline, node);
		found = refusals->refuses[node] ? node : found;
	}

	return found;
}

/* Add the @test as what @cause, at @fork if that is not NULL, may stand for. */
void add_test_cause(struct search *search, int test, int translator, const struct fork *fork,
		    struct cause cause)
{
	const struct function *function = search->visit->function;
	struct cause *added;

	cause.line = line_of_node(function, test, cause.line.addr);
	cause.call = looks_at(search, test, cause.call) ? cause.call : -1;
	if (translator)
		cause.tested_by = line_of_node(function, translator, cause.line.addr);

	added = add_cause(search, cause);
	if (added && search->nr == 1)
		find_because(search, fork, test, added);
}

static void add_tests(struct search *search, const struct tests *tests, const struct fork *fork,
		      struct cause cause)
{
	for (int i = 0; i < tests->nr; i++)
		if (!fork || !add_renamed(search, tests->nodes[i], fork, cause))
			add_test_cause(search, tests->nodes[i],
				       translator_of(&search->refusals, tests->nodes[i]), fork, cause);
}

static void add_line(struct search *search, struct cause cause)
{
	cause.line = line_at(search->visit->inquiry, cause.line.addr);
	add_cause(search, cause);
}

/* Add the statements that name the errno, if the source can come there from @from, or at all. */
static void add_makers(struct search *search, int from, struct cause cause)
{
	const struct refusals *refusals = &search->refusals;

	cause.call = -1;
	for (int i = 1; i < refusals->outline->nr_nodes; i++)
		if (has_its_errno(refusals, i) &&
		    (!from || reaches(refusals, search->visit->inquiry, from, i, PAST_TESTS)))
			add_test_cause(search, i, 0, NULL, cause);
}

static int count_makers(const struct refusals *refusals)
{
	int nr = 2 * refusals->function->filing->partial;

	for (int i = 1; i < refusals->outline->nr_nodes; i++)
		nr += has_its_errno(refusals, i);

	return nr;
}

/* Nothing is known of the path, so each refusal is a candidate, and something else is too. */
static void add_all(struct search *search, __u64 addr, const char *reason)
{
	struct cause cause = { .line.addr = addr, .call = -1, .rank = 50 };
	int nr = search->nr;

	for (int i = 1; search->refusals.outline && i < search->refusals.outline->nr_nodes; i++)
		if (search->refusals.refuses[i])
			add_test_cause(search, i, 0, NULL, cause);

	if (search->refusals.outline && search->nr == nr)
		add_makers(search, 0, cause);

	add_unknown(search, addr, reason);
}

/*
 * Nothing better has turned up than an open fork that is not confirmed.  If the source does not
 * name the errno, a macro has made it, and this is its check.  Otherwise the compiler may have
 * known, on this path, the outcome of a refusal that comes after it.
 */
static void add_unconfirmed(struct search *search, const struct tests *filed,
			    const struct fork *fork, struct cause cause)
{
	struct cause other = { .line = cause.line, .call = -1, .point = cause.point };
	int makers = count_makers(&search->refusals), nr = search->nr;
	struct tests later = {};

	for (int i = 0; i < filed->nr; i++)
		add_refusals_after(&search->refusals, search->visit->inquiry, filed->nodes[i], true,
				   &later);

	add_tests(search, &later, fork, other);
	if (later.nr == 1 && makers == 1)
		return;

	add_tests(search, filed, fork, cause);
	if (!filed->nr)
		add_line(search, cause);

	other.rank = cause.rank + 1;
	for (int i = 0; !later.nr && i < filed->nr; i++)
		add_makers(search, filed->nodes[i], other);
	if (makers && search->nr == nr + 1 && (filed->nr || holds_result(search, fork)))
		add_all(search, cause.line.addr, REASON_GAP);
}

static bool go_before(struct search *search, const struct fork *fork, const struct guard *guards,
		      int nr)
{
	bool settled = true;

	pass(search, fork->state.insn);
	for (int i = 0; i < fork->nr_edges; i++)
		settled &= go_back(search, fork->edges[i], guards, nr);

	return settled;
}

/* Without the source no fork is confirmed or ruled out.  So take the last few. */
static bool guess_at(struct search *search, const struct fork *fork, const struct trail *trail,
		     unsigned int prospects, int nr, struct cause cause)
{
	bool open = prospects & (SUCCESS | UNCLEAR);

	if (refusing_callee(search, cause.call)) {
		add_callee(search, CAUSE_CALLEE, cause.call, !!nr);
		return true;
	}

	if (!open && (holds_result(search, fork) || prospects != OTHER_ERRNO))
		return go_before(search, fork, NULL, nr);

	cause.rank += open ? 0 : 3;
	guess_lines(search, trail, cause);
	if (nr + 1 < MAX_GUESSES)
		go_before(search, fork, NULL, nr + 1);

	return true;
}

/* @node has run after a fork.  That fork may have settled a @test that came even later. */
static bool can_follow(struct search *search, int test, int outcome, int node)
{
	struct inquiry *inquiry = search->visit->inquiry;

	return !node || reaches(&search->refusals, inquiry, outcome, node, ANYWHERE) ||
	       reaches(&search->refusals, inquiry, node, test, PAST_TESTS);
}

/* Could the @guards, and all else that has run since, have come after a failure of @test? */
static bool may_have_failed(struct search *search, int test, const struct guard *guards)
{
	const struct node *node = &search->refusals.outline->nodes[test];

	for (int i = 0; i < node->nr_next; i++) {
		bool fits = is_doomed(&search->refusals, node->next[i]) &&
			    can_follow(search, test, node->next[i], search->next_effect);

		for (const struct guard *guard = guards; fits && guard; guard = guard->later)
			fits = (guard->later && guard->later->test == guard->test) ||
			       can_follow(search, test, node->next[i], guard->test);
		if (fits)
			return true;
	}

	return false;
}

static bool add_confirmed(struct search *search, struct edge edge, struct tests *tests,
			  const struct guard *guards, int nr, struct cause cause)
{
	int kept = 0;

	for (int i = 0; i < tests->nr; i++)
		if (!nr || may_have_failed(search, tests->nodes[i], guards))
			tests->nodes[kept++] = tests->nodes[i];

	tests->nr = kept;
	if (kept && !add_retried(search, edge))
		add_tests(search, tests, edge.fork, cause);

	return kept;
}

/* If the call number @index has given another errno, add the refusals that may rename it. */
static void add_tests_of_call(struct search *search, int index, struct tests *tests)
{
	const struct call *call = index < 0 ? NULL : &search->visit->calls[index];
	struct tests later = {};

	if (call && has_returned(call, (int)call->result) && !refusing_callee(search, index))
		add_refusals_after(&search->refusals, search->visit->inquiry,
				   node_of_call(search, index), true, &later);

	for (int i = 0; i < later.nr; i++)
		if (looks_at(search, later.nodes[i], index))
			add_test(tests, later.nodes[i]);
}

/*
 * Clang leaves no trace of a small helper whose check it has merged with the caller's test.
 * Return: the assignment before @test that has a call in the source but none in the code, or 0.
 */
static int vanished_call(const struct refusals *refusals, int test)
{
	const struct outline *outline = refusals->outline;
	int node = test ? assignment_for(outline, test) : 0;
	const struct node *about = &outline->nodes[node];

	return node && !outline->nodes[about->door].inlined &&
	       !(refusals->function->filing->has[node] & HAS_CALL) && about->variable + 3 < about->end &&
	       token_is(&outline->tokens[about->variable + 3], "(") ? node : 0;
}

/* Does the source say that the fork filed under @filed has had no say? */
static bool is_idle(const struct refusals *refusals, const struct tests *filed)
{
	for (int i = 0; i < filed->nr; i++)
		if (!is_doomed(refusals, filed->nodes[i]) &&
		    !passes_on(refusals->outline, filed->nodes[i]))
			return false;

	return filed->nr;
}

/* @guards are the @nr open forks after @edge.  Return: true if a check or a callee is found. */
static bool judge(struct search *search, struct edge edge, const struct guard *guards, int nr)
{
	const struct fork *fork = edge.fork;
	unsigned int prospects = prospects_of(search->visit, edge, &search->result,
					      &search->refusals, 0);
	bool open = prospects & (SUCCESS | UNCLEAR), held = holds_result(search, fork), settled;
	struct cause cause = {
		.rank = 2 * nr, .line.addr = fork->state.insn->addr, .call = tested_call(fork),
		.point = fork->state.point,
	};
	struct guard guard = { guards, fork, 0 };
	struct suspects suspects;
	struct trail trail;
	int vanished;

	if (!prospects || (!open && nr) || (prospects == SAME_RESULT && held))
		return go_before(search, fork, guards, nr);

	trail_to(&search->graph, fork->state.insn, fork->edges, fork->nr_edges, &trail);
	if (spot_of(search->visit->function, fork->state.insn)->unread)
		return guess_at(search, fork, &trail, prospects, nr, cause);

	find_suspects(&search->refusals, search->visit->inquiry, &trail, &suspects);
	guard.test = suspects.filed.nr ? *suspects.filed.nodes : 0;

	if (open && !suspects.refusals.nr)
		add_tests_of_call(search, cause.call, &suspects.refusals);

	/* The compiler knew the callee's errno, and has passed it on as a constant. */
	if (open && (nr || !suspects.refusals.nr) && refusing_callee(search, cause.call)) {
		add_callee(search, CAUSE_CALLEE, cause.call, 0);
		return true;
	}

	if (suspects.refusals.nr) {
		cause.rank = 0;
		settled = add_confirmed(search, edge, &suspects.refusals, guards, nr, cause);

		/* If either witness is not positive, an earlier fork is not ruled out. */
		if (settled && (!guard.test || (!open && prospects & SAME_RESULT)))
			go_before(search, fork, &guard, nr + 2);
		return settled;
	}

	vanished = open && !nr ? vanished_call(&search->refusals, guard.test) : 0;
	if (vanished) {
		add_test_cause(search, vanished, 0, NULL, cause);
		add_test_cause(search, guard.test, 0, NULL, cause);
	}

	if (!open || is_idle(&search->refusals, &suspects.filed))
		return go_before(search, fork, guards, nr);

	settled = nr < MAX_GUARDS && go_before(search, fork, &guard, nr + 1);
	if (!nr && (!settled || (!guard.test && spot_of(search->visit->function, fork->state.insn)->node &&
				 !held)))
		add_unconfirmed(search, &suspects.filed, fork, cause);

	return settled;
}

/* No fork has had a say: from its start on, this call was bound to fail. */
static void add_always(struct search *search)
{
	const struct refusals *refusals = &search->refusals;
	__u64 start = search->visit->call.function;
	struct cause cause = { .line.addr = start, .call = -1, .point = search->visit->nr_points };
	struct tests tests = {};
	int nr = search->nr;

	if (is_literal_errno(&search->result))
		cause.line.addr += (__s32)(search->result.source - start);

	if (refusals->outline) {
		add_refusals_after(refusals, search->visit->inquiry, refusals->outline->scopes->entry,
				   false, &tests);
		add_tests(search, &tests, NULL, cause);
		add_makers(search, refusals->outline->scopes->entry, cause);
	}

	if (search->nr == nr && refusals->outline)
		add_makers(search, 0, cause);
	if (search->nr == nr)
		add_line(search, cause);
	if (refusals->outline && !count_makers(refusals) && search->graph.nr_forks)
		add_unknown(search, start, "its source does not name the errno");
	search->guessed |= !refusals->outline;
}

/* A static key has no fork: its direction is in the code. */
static void add_patched(struct search *search, struct edge edge, int move, int nr)
{
	const struct move *at = &search->graph.moves[move];
	struct cause cause = {
		.rank = 2 * nr + 1, .line.addr = at->insn->addr, .call = -1, .point = at->point
	};
	struct suspects suspects;
	struct trail trail;

	search->guessed |= !search->refusals.outline;
	if (!search->refusals.outline)
		return add_line(search, cause);

	edge.end = move;
	trail_to(&search->graph, at->insn, &edge, 1, &trail);
	find_suspects(&search->refusals, search->visit->inquiry, &trail, &suspects);
	add_tests(search, &suspects.refusals, NULL, cause);
}

/* Is the call @move all that a return statement has?  Then it has made the result in any case. */
static bool is_returned(const struct search *search, const struct move *move)
{
	const struct outline *outline = search->refusals.outline;
	const struct spot *spot = spot_of(search->visit->function, move->insn);
	const struct node *node = outline && move->call >= 0 ? &outline->nodes[spot->node] : NULL;

	return node && node->kind == NODE_RETURN && !node->scope && !node->error &&
	       spot->token == node->first + 1 && search->outcome.error && !search->outcome.stored &&
	       closing(outline, spot->token + 1, node->end) == node->end - 1 &&
	       search->visit->calls[move->call].probed &&
	       !has_returned(&search->visit->calls[move->call], search->outcome.error);
}

static bool go_along(struct search *search, struct edge edge, const struct guard *guards, int nr)
{
	for (int i = edge.end; i-- > edge.first;) {
		const struct move *move = &search->graph.moves[i];

		if (refusing_callee(search, move->call) || is_returned(search, move)) {
			add_callee(search, CAUSE_CALLEE, move->call, !!nr);
			return true;
		}

		if (is_patched_check(&search->refusals, move->insn)) {
			add_patched(search, edge, i, nr);
			if (search->refusals.outline)
				return !nr;
		}

		if (spot_of(search->visit->function, move->insn)->patch_site)
			search->next_key = move;
		pass(search, move->insn);
	}

	if (edge.fork && is_fault(search->visit, &edge.fork->state) &&
	    search->outcome.error == -EFAULT) {
		add_line(search, (struct cause) {
			.line.addr = edge.fork->state.insn->addr, .call = -1,
			.point = edge.fork->state.point
		});
		return true;
	}

	if (edge.fork)
		return judge(search, edge, guards, nr);
	if (!nr)
		add_always(search);

	return false;
}

static bool go_back(struct search *search, struct edge edge, const struct guard *guards, int nr)
{
	struct fork *fork = edge.fork;

	if (search->visit->inquiry->budget <= 0)
		return false;
	if (!fork)
		return go_along(search, edge, guards, nr);

	/* Coming by again with fewer guards can find more. */
	if (fork->round[edge.taken] != 2 * search->round + 1 &&
	    fork->round[edge.taken] != 2 * search->round + !nr) {
		fork->round[edge.taken] = 2 * search->round + !nr;
		fork->settled[edge.taken] = true;
		fork->settled[edge.taken] = go_along(search, edge, guards, nr);
	}

	return fork->settled[edge.taken];
}

static bool has_switch(const struct refusals *refusals, const struct tests *tests)
{
	return tests->nr && refusals->outline->nodes[*tests->nodes].is_switch;
}

/* The result is no constant: the code computes it without a branch, or loads it. */
static void explain_computed(struct search *search, const struct ending *ending)
{
	struct inquiry *inquiry = search->visit->inquiry;
	int reg = inquiry->image->arch->result, first = 0;
	struct cause cause = { .call = is_from_call(&ending->result) ? ending->result.source : -1 };
	const struct op *op = NULL;
	struct suspects suspects = {};
	struct trail trail;
	bool loaded;

	trail_to(&search->graph, NULL, &ending->edge, 1, &trail);
	while (++first < trail.nr && !trail.insns[first]->opaque) {
		op = last_write(trail.insns[first], reg);
		if (op && ((op->code != OP_MOVE && op->code != OP_EXTEND) || op->a.kind != REGISTER))
			break;
		if (op && op->a.reg == REG_SCRATCH)
			op = last_write(trail.insns[first], REG_SCRATCH);
		if (op && op->a.kind != REGISTER)
			break;
		reg = op ? op->a.reg : reg;
		op = NULL;
	}

	if (first < trail.nr && trail.insns[first]->opaque)
		return add_all(search, trail.insns[first]->addr,
			       "the errno has passed through an instruction that is not known");
	if (!op || search->outcome.stored)
		return add_unknown(search, search->visit->call.function, REASON_MEMORY);

	trail.computes = true;
	trail.nr -= first;
	for (int i = 0; i < trail.nr; i++)
		trail.insns[i] = trail.insns[first + i];
	cause.line.addr = trail.insns[0]->addr;
	cause.point = search->visit->nr_points;
	loaded = op->code == OP_MOVE || op->code == OP_EXTEND;

	if (search->refusals.outline)
		find_suspects(&search->refusals, inquiry, &trail, &suspects);

	if (suspects.refusals.nr && (!loaded || has_switch(&search->refusals, &suspects.refusals))) {
		add_tests(search, &suspects.refusals, ending->edge.fork, cause);
	} else if (loaded) {
		add_all(search, cause.line.addr, REASON_MEMORY);
	} else {
		/* It may be arithmetic on an errno from elsewhere, or after a check. */
		search->result = (struct value) { search->outcome.result, 0, DERIVED, true, 0, 0 };
		if (!go_back(search, ending->edge, NULL, 0) || !search->refusals.outline)
			guess_lines(search, &trail, cause);
	}
}

/* Return: false if debug info has to be wished for. */
static bool read_source(struct search *search)
{
	struct visit *visit = search->visit;

	if (!search->refusals.function && filing_of(visit->inquiry, visit->function))
		find_refusals(&search->refusals, visit->inquiry, visit->function, &search->outcome);

	return search->refusals.function;
}

static void explain_ending(struct search *search, const struct ending *ending)
{
	const struct value *result = &ending->result;

	if (result->origin == RETURNED ||
	    (result->origin == DERIVED && refusing_callee(search, result->source))) {
		add_callee(search, CAUSE_CALLEE, result->source, 0);
		return;
	}

	if (result->origin == STORED)
		return add_callee(search, CAUSE_STORED, result->source, 0);
	if (!read_source(search))
		return;

	search->round += !search->round || result->origin != search->result.origin ||
			 result->source != search->result.source;
	search->result = *result;
	search->next_effect = 0;
	search->next_key = NULL;

	if (result->origin == LITERAL)
		go_back(search, ending->edge, NULL, 0);
	else
		explain_computed(search, ending);
}

static bool has_gap(const struct visit *visit)
{
	for (int i = 0; i < visit->nr_points; i++)
		if (!visit->points[i].straight)
			return true;

	return false;
}

/* Find all causes that fit @visit.  There is at least one, unless debug info is wished for. */
void find_causes(struct search *search, struct visit *visit, const struct outcome *outcome)
{
	const char *reason = NULL;

	*search = (struct search) { .visit = visit, .outcome = *outcome };
	if (!visit->call.unimportant)
		find_paths(&search->graph, visit, outcome);
	for (int i = 0; i < search->graph.nr_endings && !visit->inquiry->wishes->nr; i++)
		explain_ending(search, &search->graph.endings[i]);

	if (visit->call.unimportant)
		reason = REASON_MEMORY;
	else if (search->graph.incomplete || visit->inquiry->budget <= 0)
		reason = has_gap(visit) ? REASON_GAP : "its code has too many paths to follow";
	else if (!search->nr)
		reason = has_gap(visit) ? REASON_GAP : "the recorded branches do not fit its code";

	/* A fault resumes at a fixup that no branch leads to, so the paths in a gap miss it. */
	for (int i = 0; outcome->error == -EFAULT && visit->interrupted && i < search->nr; i++)
		if (search->causes[i].call < 0)
			reason = "a page fault has overwritten the branches that would tell";

	if (reason && visit->inquiry->budget > 0 && read_source(search))
		add_all(search, visit->call.function, reason);
	else if (reason)
		add_unknown(search, visit->call.function, reason);

	free_refusals(&search->refusals);
	free_graph(&search->graph);
}
