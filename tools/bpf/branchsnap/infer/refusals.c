// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a function's refusals in its outline.  They have two forms:
 *
 *	if (bad)			err = -EINVAL;
 *		return -EINVAL;		if (bad)
 *						goto out;
 *
 * On the right, the errno is a PRESET: it is set on the way to a success too, and only the
 * test settles on it.
 */
#include <string.h>

#include "infer/refusals.h"
#include "infer/walk.h"

/* A function that hands its errno over in a variable returns NULL or false. */
static bool returns_other(const struct walk *walk, int index)
{
	const struct node *node = &walk->outline->nodes[index];
	const struct token *last = &walk->outline->tokens[node->end ? node->end - 1 : 0];

	return node->kind == NODE_RETURN && !node->error && !token_is(last, "NULL") &&
	       !token_is(last, "false") && !mentions(walk->outline, index, walk->variable);
}

/* Can the function go on from @node to a result other than the variable's present value? */
static bool proceeds(struct walk *walk, int node, bool past_gotos)
{
	begin(walk);
	push(walk, node);

	while ((node = pop(walk))) {
		if (sets(walk, node) || returns_other(walk, node))
			return true;
		if (past_gotos || !walk->outline->nodes[node].is_goto)
			push_next(walk, node);
	}

	return false;
}

/* Does the assignment of an errno at @node settle the result, or is it a preset? */
static bool settles(struct walk *walk, int node)
{
	const struct node *nodes = walk->outline->nodes;
	int at = node;

	walk->variable = &walk->outline->tokens[nodes[node].variable];
	for (int left = 256; left && nodes[at].nr_next == 1; left--) {
		at = *nodes[at].next;
		if (nodes[at].ends_arm || nodes[at].kind == NODE_RETURN)
			return true;
		if (sets(walk, at))
			return false;
	}

	return nodes[node].nr_next && !proceeds(walk, *nodes[node].next, false);
}

bool has_its_errno(const struct refusals *refusals, int node)
{
	int error = refusals->outline->nodes[node].error;
	const char *word = refusals->outcome.word;

	if (word)
		return refusals->outline->nodes[node].kind != NODE_TEST &&
		       mentions(refusals->outline, node,
				&(struct token) { .text = word, .length = strlen(word) });

	return error && refusals->outcome.error &&
	       (error == refusals->outcome.error || error == SOME_ERRNO ||
		refusals->outcome.error == SOME_ERRNO);
}

/* Is the variable that @name stands for declared as one that can hold an errno, but no count? */
static bool is_int(const struct outline *outline, int scope, const struct token *name)
{
	const struct token *token = &outline->tokens[outline->scopes[scope].first_token];

	while (!same_token(token, name))
		token++;
	while (token > outline->tokens + 2 && !token_is(token - 1, ";") &&
	       !token_is(token - 1, "{") && !token_is(token, "int") && !token_is(token, "long"))
		token--;

	return token_is(token, "int") || token_is(token, "long");
}

bool sets_int(const struct outline *outline, int index)
{
	const struct node *node = &outline->nodes[index];

	return node->variable && is_int(outline, node->scope, &outline->tokens[node->variable]);
}

/* The last variable whose address the call in the node @index gets, as in "f(a, &err)", or 0. */
static int lent_variable(const struct outline *outline, int index)
{
	for (int i = outline->nodes[index].end - 2; i > outline->nodes[index].first; i--)
		if (token_is(&outline->tokens[i], "&") && token_is(&outline->tokens[i - 1], ","))
			return i + 1;

	return 0;
}

/* Is @index the test in "item = find(a, &err); if (!item) return err"? */
bool passes_stored(const struct outline *outline, int index)
{
	const struct node *test = &outline->nodes[index];
	int lent = test->kind == NODE_TEST ?
		   lent_variable(outline, assignment_for(outline, index)) : 0;
	int then = lent ? landing(outline, *test->next) : 0;

	return outline->nodes[then].kind == NODE_RETURN && !outline->nodes[then].error &&
	       mentions(outline, then, &outline->tokens[lent]) &&
	       !mentions(outline, index, &outline->tokens[lent]) &&
	       is_int(outline, test->scope, &outline->tokens[lent]);
}

/* Is @index a test such as "if (err) return err", which only passes on an errno from elsewhere? */
bool passes_on(const struct outline *outline, int index)
{
	const struct node *test = &outline->nodes[index], *then;
	struct core core = core_of(outline, test);
	const struct token *first = core.first, *end = core.end;
	bool negative = core.is_err;

	if (test->kind != NODE_TEST || test->is_switch || test->picks || core.negated ||
	    core.is_likely)
		return false;

	while (end - first > 2 && (token_is(first + 1, ".") || token_is(first + 1, "->"))) {
		first += 2;
		negative |= !strncmp(first->text, "err", 3);
	}
	if (end - first == 3 && token_is(first + 1, "<") && token_is(first + 2, "0"))
		negative = true;
	else if (end - first != 1 && !negative)
		return false;

	then = &outline->nodes[landing(outline, *test->next)];
	if (then->error || first >= end || (!negative && !is_int(outline, test->scope, first)))
		return false;

	return then->kind == NODE_RETURN && mentions(outline, then - outline->nodes, first);
}

/* Is what the call in @node gives only tested, or not even that?  It may give it by a pointer. */
bool drops_result(const struct outline *outline, int index)
{
	const struct node *node = &outline->nodes[index];

	return index && node->kind != NODE_RETURN && !node->variable &&
	       !lent_variable(outline, index);
}

/* Does each caller of the inlined function with @index keep what that gives? */
bool is_handed_up(const struct outline *outline, int index)
{
	while ((index = node_above(outline, index)))
		if (drops_result(outline, index))
			return false;

	return true;
}

/* Can the errno that @index names become the function's result? */
static bool is_kept(const struct refusals *refusals, int index)
{
	const struct outline *outline = refusals->outline;
	const struct token *first = &outline->tokens[outline->nodes[index].first];

	if (refusals->outcome.error == SOME_ERRNO || refusals->outcome.sunk ||
	    token_is(first, "*") ||
	    (outline->nodes[index].variable && token_is(first + 1, "->")))
		return true;

	return is_handed_up(outline, index);
}

static int what_it_makes(const struct refusals *refusals, struct walk *walk, int index)
{
	const struct node *node = &refusals->outline->nodes[index];

	if (refusals->outcome.word)
		return has_its_errno(refusals, index) ? MAKES_IT : 0;
	if (!refusals->outcome.error)
		return !node->scope && node->kind == NODE_RETURN &&
		       node->truth == 1 + !!refusals->outcome.result ? MAKES_IT : 0;

	if (!node->error || !is_kept(refusals, index) ||
	    (node->kind == NODE_ACTION && node->variable && !settles(walk, index)))
		return 0;

	return has_its_errno(refusals, index) ? MAKES_IT : MAKES_OTHER;
}

static void find_fates(struct refusals *refusals, struct inquiry *inquiry)
{
	const struct outline *outline = refusals->outline;

	for (bool changed = true; changed && inquiry->budget > 0;) {
		changed = false;
		inquiry->budget -= outline->nr_nodes / 8 + 1;

		for (int i = outline->nr_nodes - 1; i > 0; i--) {
			const int *next;
			int nr = successors(outline, i, &next), fate = nr ? 0 : MAKES_NONE;

			while (nr--)
				fate |= refusals->fate[next[nr]];
			fate = refusals->makes[i] ?: fate;
			changed |= fate != refusals->fate[i];
			refusals->fate[i] = fate;
		}
	}
}

/* Is the function bound to fail from @node on, and perhaps with this result? */
bool is_doomed(const struct refusals *refusals, int node)
{
	return (refusals->fate[node] & ~MAKES_OTHER) == MAKES_IT;
}

/* Does the outcome @node of @test settle the result before the arms meet again? */
static bool settles_in_arm(const struct refusals *refusals, struct walk *walk,
			   const struct node *test, int node)
{
	begin(walk);
	push(walk, node);

	while ((node = pop(walk)) && node != test->exit)
		if (!refusals->makes[node])
			push_next(walk, node);

	return !node;
}

/*
 * A test whose outcomes all fail only picks the errno.  It counts if the errno is in its own
 * arm, but not for what comes after it: then it is a check that has passed.
 */
static int refuses(const struct refusals *refusals, struct walk *walk, const struct node *test)
{
	bool dooms = false, passes = false, other = false;

	for (int i = 0; i < test->nr_next; i++) {
		int fate = refusals->fate[test->next[i]];

		dooms |= is_doomed(refusals, test->next[i]);
		passes |= fate & MAKES_NONE;
		other |= fate != MAKES_IT;
	}

	for (int i = 0; dooms && other && !test->picks && i < test->nr_next; i++)
		if (refusals->fate[test->next[i]] == MAKES_IT &&
		    (test->exit ? settles_in_arm(refusals, walk, test, test->next[i]) :
				  test->scope || !i))
			return REFUSES_IN_ARM;

	/* An inlined helper has its checks, even if its caller goes on to fail anyway. */
	for (int i = 0; dooms && test->scope && test->nr_next == 2 && i < 2; i++) {
		int then = landing(refusals->outline, test->next[i]);

		passes |= refusals->outline->nodes[then].truth == 1 &&
			  refusals->makes[landing(refusals->outline, test->next[!i])] == MAKES_IT;
	}

	return dooms && passes ? REFUSES : 0;
}

/* Does every way on from @node end in a return with an errno of its own? */
static bool ignores_preset(struct walk *walk, int node)
{
	begin(walk);
	push(walk, node);

	while ((node = pop(walk))) {
		const struct node *at = &walk->outline->nodes[node];

		if (at->kind == NODE_RETURN && !at->error)
			return false;
		push_next(walk, node);
	}

	return true;
}

/* If some outcomes of @test leave with the preset and others go on, the former settle on it. */
static void settle_preset(struct refusals *refusals, struct walk *walk, const struct node *test,
			  int kind)
{
	for (int past_gotos = 0; past_gotos < 2; past_gotos++) {
		int nr = 0;

		for (int i = 0; i < test->nr_next; i++)
			nr += proceeds(walk, test->next[i], past_gotos);
		for (int i = 0; nr && i < test->nr_next; i++)
			if (!proceeds(walk, test->next[i], past_gotos) &&
			    !ignores_preset(walk, test->next[i]))
				refusals->makes[test->next[i]] = kind;
		if (nr)
			return;
	}
}

/* Is @node a preset of the errno that @like has? */
static bool is_preset(const struct refusals *refusals, int node, int like)
{
	const struct node *nodes = refusals->outline->nodes;

	return nodes[node].error && nodes[node].error == nodes[like].error &&
	       !refusals->makes[node] && is_kept(refusals, node);
}

/* Look at the tests that no path reaches without @preset's errno. */
static void follow_preset(struct refusals *refusals, struct walk *walk, int preset)
{
	const struct outline *outline = refusals->outline;
	const struct outline_scope *scope = &outline->scopes[outline->nodes[preset].scope];
	bool *with = must(calloc(outline->nr_nodes, sizeof(*with)));
	int node;

	walk->variable = &outline->tokens[outline->nodes[preset].variable];
	begin(walk);
	push(walk, scope->entry);
	for (int i = scope->entry; i < scope->end_node; i++)
		if (sets(walk, i) && !is_preset(refusals, i, preset))
			push(walk, i);
	while ((node = pop(walk)))
		if (!sets(walk, node) || !is_preset(refusals, node, preset))
			push_next(walk, node);

	/* In the same round, so that this skips all that can be reached without the errno. */
	push_next(walk, preset);
	while ((node = pop(walk))) {
		with[node] = outline->nodes[node].kind == NODE_TEST;
		if (!sets(walk, node))
			push_next(walk, node);
	}

	for (int i = scope->entry; i < scope->end_node; i++)
		if (with[i])
			settle_preset(refusals, walk, &outline->nodes[i],
				      has_its_errno(refusals, preset) ? MAKES_IT : MAKES_OTHER);
	free(with);
}

void find_refusals(struct refusals *refusals, struct inquiry *inquiry,
		   const struct function *function, const struct outcome *outcome)
{
	const struct outline *outline = function->filing->outline;
	int nr = outline ? outline->nr_nodes : 1;
	struct walk walk = make_walk(outline, nr, &inquiry->budget);

	*refusals = (struct refusals) {
		function, outline, *outcome, must(calloc(nr, 1)), must(calloc(nr, 1)),
		must(calloc(nr, 1)), must(calloc(nr, 1))
	};

	for (int i = 1; i < nr; i++)
		refusals->makes[i] = what_it_makes(refusals, &walk, i);
	for (int i = 1; i < nr && outcome->error; i++)
		if ((passes_on(outline, i) || passes_stored(outline, i)) && is_kept(refusals, i))
			refusals->makes[landing(outline, *outline->nodes[i].next)] = MAKES_OTHER;
	for (int i = 1; i < nr && outcome->error && inquiry->budget > 0; i++)
		if (is_preset(refusals, i, i))
			follow_preset(refusals, &walk, i);

	if (outline)
		find_fates(refusals, inquiry);
	for (int i = 1; i < nr; i++)
		if (outline->nodes[i].kind == NODE_TEST)
			refusals->refuses[i] = refuses(refusals, &walk, &outline->nodes[i]);

	free_walk(&walk);
}

void free_refusals(struct refusals *refusals)
{
	free(refusals->makes);
	free(refusals->fate);
	free(refusals->passed);
	free(refusals->refuses);
}

/* Note that @insn has run after the forks that are still to be judged. */
void note_passed(struct refusals *refusals, const struct arch *arch, const struct insn *insn)
{
	int own = spot_of(refusals->function, insn)->node;
	struct tests tests = {};

	if (has_effect(arch, insn))
		refusals->passed[own] |= HAS_EFFECT;
	if (refusals->outline && insn->condition.flags) {
		refusals->passed[own] |= HAS_INNER_FORK;
		filed_tests(arch, refusals->function, insn, &tests);
	}
	for (int i = 0; i < tests.nr; i++)
		refusals->passed[tests.nodes[i]] |= HAS_FORK;
}

/* Is @insn a static key that may be a check?  Without the source, any may. */
bool is_patched_check(const struct refusals *refusals, const struct insn *insn)
{
	const struct spot *spot = spot_of(refusals->function, insn);

	return spot->patch_site &&
	       (!refusals->outline || refusals->refuses[test_above(refusals->outline, spot->node)]);
}
