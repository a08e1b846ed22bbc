// SPDX-License-Identifier: GPL-2.0
/*
 * The candidates that are left in when no fork is both open and confirmed.  A MAKER is a
 * statement that names the errno.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "infer/causes.h"

#define REASON_UNCLEAR	"the compiler has left no trace of its check"

/* Add the statements that name the errno, if the source can come there from @from, or at all. */
void add_makers(struct search *search, int from, enum reach reach, struct cause cause)
{
	const struct refusals *refusals = &search->refusals;

	cause.call = -1;
	for (int i = 1; i < refusals->outline->nr_nodes; i++)
		if (has_its_errno(refusals, i) &&
		    (!from || reaches(refusals, search->visit->inquiry, from, i, reach)))
			add_test_cause(search, i, 0, NULL, cause);
}

int count_makers(const struct refusals *refusals)
{
	int nr = 2 * refusals->function->filing->partial;

	for (int i = 1; i < refusals->outline->nr_nodes; i++)
		nr += has_its_errno(refusals, i);

	return nr;
}

/* Has the function itself made a -1, as strcmp() does, which its source does not call -EPERM? */
bool is_plain_minus_one(const struct search *search)
{
	if (search->outcome.error != -EPERM || !search->refusals.outline ||
	    count_makers(&search->refusals))
		return false;

	for (const struct cause *at = search->causes; at < search->causes + search->nr; at++)
		if (at->kind != CAUSE_CHECK && strcmp(at->reason ?: "", REASON_UNCLEAR))
			return false;

	return true;
}

/* Nothing is known of the path, so each refusal is a candidate, and something else is too. */
void add_all(struct search *search, __u64 addr, const char *reason)
{
	struct cause cause = { .line.addr = addr, .call = -1, .rank = 50 };
	int nr = search->nr;

	for (int i = 1; search->refusals.outline && i < search->refusals.outline->nr_nodes; i++)
		if (search->refusals.refuses[i])
			add_test_cause(search, i, 0, NULL, cause);

	if (search->refusals.outline && search->nr == nr)
		add_makers(search, 0, ANYWHERE, cause);

	add_unknown(search, addr, reason);
}

/* Has the source no refusal, but only an errno that is set before @test could replace it? */
static bool is_last_chance(const struct search *search, int test)
{
	const struct refusals *refusals = &search->refusals;
	struct inquiry *inquiry = search->visit->inquiry;

	for (int i = 1; i < refusals->outline->nr_nodes; i++)
		if (refusals->refuses[i] ||
		    (has_its_errno(refusals, i) &&
		     (!reaches(refusals, inquiry, i, test, ANYWHERE) ||
		      reaches(refusals, inquiry, test, i, ANYWHERE))))
			return false;

	return true;
}

/* Has @node a macro that could make an errno, or else a call that has left no code? */
static bool may_hide_errno(const struct refusals *refusals, int node, bool in_macro)
{
	const struct outline *outline = refusals->outline;
	const struct node *about = &outline->nodes[node];

	if (about->error || about->kind == NODE_TEST ||
	    refusals->function->filing->has[node] & HAS_CALL)
		return false;

	for (const struct token *token = &outline->tokens[about->first];
	     token < &outline->tokens[about->end]; token++)
		if (in_macro ? isupper((unsigned char)*token->text) :
		    token > outline->tokens && token_is(token, "(") && is_word(token - 1))
			return true;

	return false;
}

/* Is the open @fork, which is @filed under no refusal, the only thing that can have decided? */
static bool stands_alone(const struct search *search, const struct tests *filed,
			 const struct fork *fork)
{
	const struct refusals *refusals = &search->refusals;
	const struct node *test = &refusals->outline->nodes[*filed->nodes];
	int own = spot_of(refusals->function, fork->state.insn)->node;
	int makers = count_makers(refusals);

	if (!filed->nr)
		return (!makers || !holds_result(search, fork)) &&
		       (may_hide_errno(refusals, own, true) ||
			may_hide_errno(refusals, own, false));
	if (makers)
		return makers == 1 && is_last_chance(search, *filed->nodes);

	for (int i = 0; i < test->nr_next; i++)
		if (may_hide_errno(refusals, landing(refusals->outline, test->next[i]), true))
			return true;

	return !search->outcome.error;
}

/* Add the calls right after @test that have left no code.  One may be a stub, or hold a check. */
static void add_traceless(struct search *search, int test, struct cause cause)
{
	const struct outline *outline = search->refusals.outline;

	for (int i = 0; i < outline->nodes[test].nr_next; i++) {
		int node = landing(outline, outline->nodes[test].next[i]);

		if (!drops_result(outline, node) && may_hide_errno(&search->refusals, node, false))
			add_test_cause(search, node, 0, NULL, cause);
	}
}

/*
 * Nothing better has turned up than an open fork that is not confirmed.  If the source does not
 * name the errno, a macro has made it, and this is its check.  Otherwise the compiler may have
 * known, on this path, the outcome of a refusal that comes after it.
 */
void add_unconfirmed(struct search *search, const struct tests *filed,
		     const struct fork *fork, struct cause cause)
{
	struct cause other = { .line = cause.line, .call = -1, .point = cause.point };
	int nr = search->nr;
	struct tests later = {};

	for (int i = 0; i < filed->nr; i++)
		add_refusals_after(&search->refusals, search->visit->inquiry, filed->nodes[i], true,
				   &later);

	add_tests(search, &later, fork, other);
	add_tests(search, filed, fork, cause);
	if (!filed->nr)
		add_line(search, cause);
	else
		add_hidden_checks(search, filed, fork, cause);

	other.rank = cause.rank + 1;
	for (int i = 0; !later.nr && i < filed->nr; i++)
		add_makers(search, filed->nodes[i], PAST_TESTS, other);
	if (search->nr > nr + 1 || stands_alone(search, filed, fork))
		return;

	add_traceless(search, *filed->nodes, other);
	add_all(search, cause.line.addr, REASON_UNCLEAR);
}

/*
 * Clang leaves no trace of a small helper whose check it has merged with the caller's @test.
 * So add that test, and an assignment before it that has a call in the source but not in the code.
 */
void add_vanished(struct search *search, int test, struct cause cause)
{
	const struct outline *outline = search->refusals.outline;
	int node = test ? assignment_for(outline, test) : 0;
	const struct node *about = &outline->nodes[node];

	if (!node || outline->nodes[about->door].inlined ||
	    search->visit->function->filing->has[node] & HAS_CALL ||
	    about->variable + 3 >= about->end ||
	    !token_is(&outline->tokens[about->variable + 3], "("))
		return;

	add_test_cause(search, node, 0, NULL, cause);
	add_test_cause(search, test, 0, NULL, cause);
}

/* No fork has had a say: from its start on, this call was bound to fail. */
void add_always(struct search *search)
{
	const struct refusals *refusals = &search->refusals;
	__u64 start = search->visit->call.function;
	struct cause cause = { .line.addr = start, .call = -1, .point = search->visit->nr_points };
	struct tests tests = {};
	int nr = search->nr;

	if (is_literal_errno(&search->result))
		cause.line.addr += (__s32)(search->result.source - start);

	if (refusals->outline) {
		add_refusals_after(refusals, search->visit->inquiry,
				   refusals->outline->scopes->entry, false, &tests);
		add_tests(search, &tests, NULL, cause);
		add_makers(search, refusals->outline->scopes->entry, SILENTLY, cause);
	}

	if (search->nr == nr && refusals->outline &&
	    (search->graph.nr_forks || count_makers(refusals)))
		add_all(search, cause.line.addr, "the recorded branches do not fit its source");
	else if (search->nr == nr && refusals->outline)
		add_unknown(search, cause.line.addr, REASON_UNCLEAR);
	else if (search->nr == nr)
		add_line(search, cause);
	search->guessed |= !refusals->outline;
	search->always = !tests.nr;
}
