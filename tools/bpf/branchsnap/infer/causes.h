/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for the causes of one call's result.
 */
#ifndef BRANCHSNAP_CAUSES_H
#define BRANCHSNAP_CAUSES_H

#include "infer/suspects.h"

#define REASON_GAP \
	"an interrupt, or code without probes, has overwritten the branches that would tell"
#define REASON_MEMORY	"the errno was kept in memory, where it cannot be followed"

/**
 * struct cause - one reason why a function may have returned its result
 * @kind: CAUSE_CHECK: the test at @line has chosen it.  CAUSE_CALLEE: it is that of @call.
 *	CAUSE_STORED: @call has left it in a variable.  CAUSE_UNKNOWN: see @reason.
 * @rank: lower is likelier
 * @line: the test.  For the others, at least the address at which the result has turned up.
 * @tested_by: if the test is in an inlined helper, the one that made the result of the helper's.
 *	For a callee, the caller's test of it, if the source has been read.
 * @because: the earlier tests for which @line was a last chance
 * @nr_because: how many those are
 * @refused: a call before those that has returned the same errno, or -1
 * @call: the callee whose result is tested or passed on, or -1
 * @tests_errno: that result is put in a variable that can hold an errno
 * @test: the node of the test, or 0
 * @point: the waypoint that comes next
 * @reason: why nothing more is known
 */
struct cause {
	enum { CAUSE_CHECK, CAUSE_CALLEE, CAUSE_STORED, CAUSE_UNKNOWN } kind;
	int rank;
	struct line line, tested_by, because[MAX_LINES];
	int nr_because, refused;
	int call, test, point;
	bool tests_errno;
	const char *reason;
};

/**
 * struct search - going back along a call's paths
 * @visit: the call
 * @graph: its paths
 * @outcome: what it has returned
 * @refusals: what its source says.  It has no function until that is needed.
 * @result: what the paths that are being followed return
 * @round: counts the values that @result has had
 * @next_effect: the node of the first call or store after the fork that is being judged
 * @next_key: a static key that has run after that fork, or NULL
 * @causes: what has been found
 * @nr: how many those are
 * @handicap: is added to the rank of each cause
 * @guessed: the source was missing, so there may be causes that it would have shown
 * @picked: a test has been found that chooses between this errno and another
 * @always: no fork has had a say
 * @in_memory: on some path the errno has gone through memory
 * @impossible: the call is only presumed to have given that result, and no path does
 */
struct search {
	struct visit *visit;
	struct graph graph;
	struct outcome outcome;
	struct refusals refusals;
	struct value result;
	int round, next_effect;
	const struct move *next_key;
	struct cause causes[MAX_CANDIDATES];
	int nr, handicap;
	bool guessed, picked, always, in_memory, impossible;
};

/* causes.c */

void find_causes(struct search *search, struct visit *visit, const struct outcome *outcome);
bool has_gap(const struct visit *visit);
void explain_ending(struct search *search, const struct ending *ending);
__u64 way_around(struct search *search, int call);
void free_search(struct search *search);

/* judge.c */

struct guard;

bool go_back(struct search *search, struct edge edge, const struct guard *guards, int nr);

/* search.c */

struct cause *add_cause(struct search *search, struct cause cause);
void add_unknown(struct search *search, __u64 addr, const char *reason);
void add_callee(struct search *search, int kind, int call, int rank);
void add_line(struct search *search, struct cause cause);
void add_test_cause(struct search *search, int test, int translator, const struct fork *fork,
		    struct cause cause);
void add_tests(struct search *search, const struct tests *tests, const struct fork *fork,
	       struct cause cause);
int node_of_call(const struct search *search, int index);
bool looks_at(const struct search *search, int test, int index);
struct call *refusing_callee(struct search *search, int index);
int tested_call(const struct fork *fork);
void trail_to(const struct graph *graph, const struct insn *insn, const struct edge *edges,
	      int nr_edges, struct trail *trail);
bool holds_result(const struct search *search, const struct fork *fork);

/* doubts.c */

void add_makers(struct search *search, int from, enum reach reach, struct cause cause);
int count_makers(const struct refusals *refusals);
bool is_plain_minus_one(const struct search *search);
void add_all(struct search *search, __u64 addr, const char *reason);
void add_unconfirmed(struct search *search, const struct tests *filed, const struct fork *fork,
		     struct cause cause);
void add_vanished(struct search *search, int test, struct cause cause);
void add_always(struct search *search);

/* writers.c */

bool may_store(struct visit *caller, const struct call *call);
bool is_writer(struct visit *visit, struct call *call);
void add_writers(struct search *search);
bool has_other_source(const struct search *search);
bool add_from_batch(struct search *search);

/* hidden.c */

void add_hidden_guards(struct search *search, const struct tests *filed, const struct fork *fork,
		       struct cause cause);
void add_hidden_checks(struct search *search, const struct tests *filed, const struct fork *fork,
		       struct cause cause);

/* keepers.c */

bool is_reloaded(struct search *search, const struct ending *ending);
bool add_keepers(struct search *search, const struct ending *ending);
void explain_constant(struct search *search, const struct ending *ending);
bool add_tables(struct search *search, const struct ending *ending);

/* interruptions.c */

void add_signal_tests(struct search *search);
struct line signal_line_before(struct search *search, int index);

/* roots.c */

struct call root_of(struct inquiry *inquiry, const struct failure_chunk *failure,
		    struct outcome *outcome);
void keep_action(struct verdict *verdict);
void prefer_worded(struct verdict *verdict, const char *message);

/* witnesses.c */

void note_callee(struct witnesses *witnesses, const struct visit *visit, const struct call *call);
void note_last_callees(struct witnesses *witnesses, const struct visit *visit);
void note_function(struct witnesses *witnesses, const struct visit *visit);
void keep_common(struct witnesses *witnesses, const struct witnesses *other);

/* values.c */

void note_values(struct verdict *verdict, const struct visit *visit, const struct cause *cause);

/* senders.c */

void explain_stack(struct verdict *verdict, struct inquiry *inquiry,
		   const struct failure_chunk *failure);

/* renaming.c */

bool add_renamed(struct search *search, int test, const struct fork *fork, struct cause cause);

/* because.c */

void find_because(struct search *search, const struct fork *fork, int node, struct cause *cause);
bool asks_capability(const struct search *search, int index);
void find_condition(struct search *search, struct cause *cause);
bool add_retried(struct search *search, struct edge edge);

/* plan.c */

void plan_forks(struct plan *plan, struct search *search);
void note_request(struct inquiry *inquiry, struct verdict *verdict);
void join_plans(struct plan *plan, const struct plan *other);

/* guess.c */

void guess_lines(struct search *search, const struct trail *trail, struct cause cause);

#endif /* BRANCHSNAP_CAUSES_H */
