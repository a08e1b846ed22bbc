// SPDX-License-Identifier: GPL-2.0
/*
 * Which forks to watch while a program runs, so that a failure is settled when it comes again.
 *
 * A kprobe costs every task that passes it, and takes 50 ms to remove.  So there are few at a
 * time, and those of a failure go for good once it has been settled.
 */
#include "cli/cli.h"

#define MAX_DOUBTS	128
#define MAX_AT_ONCE	96
/* In how many rounds a failure may come again without any progress. */
#define MAX_IDLE	3
/* How often its breakpoints may move. */
#define MAX_MOVES	8

/* The @failure has a copy of its first @explanation.  @round is the last in which it was idle. */
struct doubt {
	struct failure failure;
	struct explanation explanation;
	struct forks forks;
	unsigned long round;
	int idle, moves;
	bool settled;
};

/* Return: false if @forks has it already, or has reached the @limit. */
bool add_fork_to(struct forks *forks, __u64 addr, int limit)
{
	for (int i = 0; i < forks->nr; i++)
		if (forks->addrs[i] == addr)
			return false;

	if (forks->nr >= limit)
		return false;

	forks->addrs[forks->nr++] = addr;
	return true;
}

static bool add_plan(struct doubt *doubt, const struct plan *plan)
{
	bool added = plan->breakpoints.nr &&
		     memcmp(plan->breakpoints.addrs, doubt->forks.breakpoints.addrs,
			    sizeof(plan->breakpoints.addrs)) && doubt->moves++ < MAX_MOVES;

	if (added)
		doubt->forks.breakpoints = plan->breakpoints;
	for (int i = 0; i < plan->nr; i++)
		added |= add_fork_to(&doubt->forks, plan->forks[i].addr, MAX_AT_ONCE);

	return added;
}

/* Those to watch first come first. */
static int by_urgency(const void *a, const void *b)
{
	const struct doubt *x = *(struct doubt **)a, *y = *(struct doubt **)b;

	return x->settled - y->settled ?: is_harmless(&x->failure) - is_harmless(&y->failure) ?:
	       compare(y->failure.order, x->failure.order);
}

static void free_doubt(struct doubt *doubt)
{
	free((char *)doubt->failure.facts.text);
	free(doubt);
}

static void add_doubt(struct doubts *doubts, const struct failure *failure)
{
	struct doubt *doubt = must(calloc(1, sizeof(*doubt)));

	if (doubts->nr == MAX_DOUBTS) {
		qsort(doubts->all, doubts->nr, sizeof(doubt), by_urgency);
		free_doubt(doubts->all[--doubts->nr]);
	}

	doubt->failure = *failure;
	doubt->failure.facts = copy_facts(failure->facts);
	doubt->failure.order = ++doubts->seen;
	doubt->failure.explanation = &doubt->explanation;
	doubt->explanation.verdict = failure->explanation->verdict;
	add_plan(doubt, &doubt->explanation.verdict.plan);
	doubts->all = grow(doubts->all, doubts->nr, sizeof(doubt));
	doubts->all[doubts->nr++] = doubt;
}

static bool is_like(const struct doubt *doubt, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;

	if (failure->result != doubt->failure.result || failure->via != doubt->failure.via ||
	    strcmp(failure->syscall, doubt->failure.syscall))
		return false;

	return !compare_verdicts(verdict, &doubt->explanation.verdict) ||
	       (verdict->watched && narrows(verdict, &doubt->explanation.verdict));
}

void note_doubt(struct doubts *doubts, const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	bool known = false;

	for (int i = 0; (has_plan(&verdict->plan) || verdict->watched) && i < doubts->nr; i++) {
		struct doubt *doubt = doubts->all[i];

		if (!is_like(doubt, failure))
			continue;

		known = true;
		doubt->failure.number = failure->number;
		doubt->failure.order = ++doubts->seen;
		if (!verdict->watched || add_plan(doubt, &verdict->plan))
			continue;

		doubt->idle += doubt->round != doubts->round;
		doubt->round = doubts->round;
		doubt->settled |= !has_plan(&verdict->plan) || doubt->idle > MAX_IDLE;
	}

	if (!known && has_plan(&verdict->plan))
		add_doubt(doubts, failure);
}

/* A clue has named the failure with this @number. */
void note_mattered(struct doubts *doubts, __u32 number)
{
	for (int i = 0; i < doubts->nr; i++)
		if (doubts->all[i]->failure.number == number)
			doubts->all[i]->failure.clue = CLUE_REPORTED;
}

/* Has a repeat of @failure been settled, as far as that can be done? */
bool was_settled(const struct doubts *doubts, const struct failure *failure)
{
	for (int i = 0; i < doubts->nr; i++)
		if (doubts->all[i]->settled && is_like(doubts->all[i], failure) &&
		    !compare_calls(&doubts->all[i]->failure, failure))
			return true;

	return false;
}

/* Begins a new round.  Unless @all_matter, a harmless failure gets only kprobes, if @harmless. */
void forks_of_doubts(struct doubts *doubts, bool all_matter, bool harmless, struct forks *forks)
{
	doubts->round++;
	forks->nr = 0;
	forks->breakpoints.nr = 0;
	if (doubts->nr)
		qsort(doubts->all, doubts->nr, sizeof(*doubts->all), by_urgency);

	for (int i = 0; i < doubts->nr && !doubts->all[i]->settled; i++) {
		const struct doubt *doubt = doubts->all[i];
		bool matters = all_matter || !is_harmless(&doubt->failure);
		int before = forks->nr;

		if (!harmless && !matters)
			return;

		/* A part of its forks would settle nothing. */
		for (int j = 0; j < doubt->forks.nr; j++)
			add_fork_to(forks, doubt->forks.addrs[j], MAX_WATCHED);
		if (forks->nr > MAX_AT_ONCE)
			forks->nr = before;

		/* Debuggers need the CPU's breakpoints too, so take those only for what matters. */
		if (!forks->breakpoints.nr && matters)
			forks->breakpoints = doubt->forks.breakpoints;
	}
}

void free_doubts(struct doubts *doubts)
{
	while (doubts->nr)
		free_doubt(doubts->all[--doubts->nr]);
	free(doubts->all);
}
