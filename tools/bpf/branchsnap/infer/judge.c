// SPDX-License-Identifier: GPL-2.0
/*
 * Going back along a call's paths, to the forks that have decided on a constant result.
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
	int test;
};

static void pass(struct search *search, const struct insn *insn)
{
	const struct arch *arch = search->visit->inquiry->image->arch;
	int node = spot_of(search->visit->function, insn)->node;

	note_passed(&search->refusals, arch, insn);
	if (node && has_effect(arch, insn))
		search->next_effect = node;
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

/* Does the source say that the fork filed under @filed has had no say? */
static bool is_idle(const struct refusals *refusals, const struct tests *filed)
{
	for (int i = 0; i < filed->nr; i++)
		if (!is_doomed(refusals, filed->nodes[i]) &&
		    !passes_on(refusals->outline, filed->nodes[i]))
			return false;

	return filed->nr;
}

/* The fork of @edge stands for @tests.  If an earlier one has decided, it is the @guard. */
static bool judge_confirmed(struct search *search, struct edge edge, unsigned int prospects,
			    struct tests *tests, const struct guard *guard, int nr,
			    struct cause cause)
{
	const struct refusals *refusals = &search->refusals;
	int first = *tests->nodes;
	bool in_arm = refusals->refuses[first] == REFUSES_IN_ARM;
	bool settled = add_confirmed(search, edge, tests, guard->later, nr, cause);

	/* A check that has passed on the way to a certain failure looks like this too. */
	if (prospects == OTHER_ERRNO && (!in_arm || !refusals->outline->nodes[first].exit))
		add_makers(search, first, ANYWHERE, cause);

	/* That a predicate's loop has come to its end says less than the caller's test. */
	if (!search->outcome.error && !refusals->outline->nodes[first].exit &&
	    reaches(refusals, search->visit->inquiry, first, first, ANYWHERE))
		add_unknown(search, search->visit->call.function, "its search has found nothing");

	/* If either witness is not positive, an earlier fork is not ruled out. */
	search->picked |= prospects == OTHER_ERRNO && in_arm;
	if (!(prospects & (SUCCESS | UNCLEAR)))
		go_before(search, edge.fork, guard->later, nr);
	else if (settled && (!refusals->refuses[guard->test] ||
			     (prospects & SAME_RESULT && !is_branch(edge.fork->state.insn))))
		go_before(search, edge.fork, guard, nr + 2);

	return settled;
}

/* @guards are the @nr open forks after @edge.  Return: true if a check or a callee is found. */
static bool judge(struct search *search, struct edge edge, const struct guard *guards, int nr)
{
	const struct fork *fork = edge.fork;
	unsigned int prospects = prospects_of(search->visit, edge, &search->result,
					      &search->refusals, 0);
	bool open = prospects & (SUCCESS | UNCLEAR), held = holds_result(search, fork);
	const struct spot *spot = spot_of(search->visit->function, fork->state.insn);
	struct cause cause = {
		.rank = 2 * nr, .line.addr = fork->state.insn->addr, .call = tested_call(fork),
		.point = fork->state.point,
	};
	struct guard guard = { guards, 0 };
	struct suspects suspects;
	bool settled, hidden;
	struct trail trail;

	if (!prospects || (!open && nr) || (prospects == SAME_RESULT && held))
		return go_before(search, fork, guards, nr);

	trail_to(&search->graph, fork->state.insn, fork->edges, fork->nr_edges, &trail);
	if (spot->unread)
		return guess_at(search, fork, &trail, prospects, nr, cause);

	find_suspects(&search->refusals, search->visit->inquiry, &trail, &suspects);
	guard.test = suspects.filed.nr ? *suspects.filed.nodes : 0;

	if (open && !suspects.refusals.nr)
		add_tests_of_call(search, cause.call, &suspects.refusals);

	/* The compiler knew the callee's errno, and has passed it on as a constant. */
	if (refusing_callee(search, cause.call) &&
	    (nr || !suspects.refusals.nr ||
	     !looks_at(search, *suspects.refusals.nodes, cause.call))) {
		add_callee(search, CAUSE_CALLEE, cause.call, 0);
		return true;
	}

	/* A predicate's "return ok" says nothing, so the test that has set that stays in. */
	if (!search->outcome.error && suspects.refusals.nr &&
	    is_variable(search->refusals.outline, *suspects.refusals.nodes))
		add_tests(search, &suspects.filed, fork, cause);
	if (open && search->outcome.error && suspects.refusals.nr)
		add_hidden_checks(search, &suspects.filed, fork, cause);

	if (suspects.refusals.nr) {
		cause.rank = 0;
		return judge_confirmed(search, edge, prospects, &suspects.refusals, &guard, nr,
				       cause);
	}

	if (open)
		add_vanished(search, guard.test, cause);
	if (!open || is_idle(&search->refusals, &suspects.filed))
		return go_before(search, fork, guards, nr);

	settled = nr < MAX_GUARDS && go_before(search, fork, &guard, nr + 1);

	/* A fork under no test is no guard if it looks at a result, or if a macro has it. */
	hidden = !guard.test && (cause.call >= 0 || (spot->node && !held));
	if (!nr && (!settled || hidden))
		add_unconfirmed(search, &suspects.filed, fork, cause);
	else if (!nr && search->outcome.error)
		add_hidden_guards(search, &suspects.filed, fork, cause);

	return settled;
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
	       search->visit->calls[move->call].returned &&
	       !search->visit->calls[move->call].has_no_errno &&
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
	if (!nr && !search->picked)
		add_always(search);

	return false;
}

bool go_back(struct search *search, struct edge edge, const struct guard *guards, int nr)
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
