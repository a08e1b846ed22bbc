// SPDX-License-Identifier: GPL-2.0
/*
 * With --again, the failures are those of the first run.  They wait here, and each takes the
 * verdict of its twin in a later run if that narrows its own.
 */
#include <limits.h>

#include "cli/cli.h"

#define MAX_KEPT	65536
/* Forks that cost no more than this go first, in case not all fit. */
#define CHEAP		2
/* The processes of one run have IDs that are no further apart than this, as a rule. */
#define NEAR_PIDS	32

#define NOTE_SEEN(run)	"as seen in a " run " run"
#define NOTE_DIFFERED(run, earlier) \
	"the " run " run did not fail in this way, so this is the " earlier " run's answer"

/* It has @differed if a later run had no twin of it. */
struct kept_failure {
	struct failure failure;
	struct known *known;
	bool differed;
};

void put_known(void *data)
{
	struct known *known = data;

	if (known && !--known->users) {
		free(known->explanation.listing.lines);
		free(known);
	}
}

/* Return: false if there are too many.  Nothing is settled after that. */
bool keep_failure(struct runs *runs, const struct failure *failure, struct known *known)
{
	struct kept_failure **list = runs->ended ? &runs->later : &runs->first;
	int *nr = runs->ended ? &runs->nr_later : &runs->nr_first;

	runs->overflowed |= *nr == MAX_KEPT;
	if (runs->overflowed)
		return false;

	*list = grow(*list, *nr, sizeof(**list));
	(*list)[*nr] = (struct kept_failure) { *failure, known, false };
	(*list)[*nr].failure.order = *nr;
	(*list)[*nr].failure.facts = copy_facts(failure->facts);
	known->users++;
	++*nr;
	return true;
}

void keep_clue(struct runs *runs, __u32 number, enum clue clue)
{
	for (int i = runs->nr_first; i-- && runs->first[i].failure.number >= number;)
		if (runs->first[i].failure.number == number && runs->first[i].failure.clue < clue)
			runs->first[i].failure.clue = clue;
}

static const struct verdict *verdict_of(const struct kept_failure *kept)
{
	return &kept->known->explanation.verdict;
}

static bool is_open(const struct kept_failure *kept)
{
	return has_plan(&verdict_of(kept)->plan) && !kept->differed;
}

static int by_order(const void *a, const void *b)
{
	return compare(((const struct failure *)a)->order, ((const struct failure *)b)->order);
}

/* Tasks that run side by side fail in any order, but are started in the same. */
static int by_call(const void *a, const void *b)
{
	const struct failure *x = a, *y = b;

	return compare_calls(x, y) ?: compare(x->task.tid, y->task.tid) ?: by_order(x, y);
}

static void sort(struct kept_failure *list, int nr, int (*order)(const void *, const void *))
{
	if (nr)
		qsort(list, nr, sizeof(*list), order);
}

static bool may_be_pid(__s64 value, const struct kept_failure *kept)
{
	return value > 0 && llabs(value - kept->failure.task.pid) <= NEAR_PIDS;
}

/* Have both asked the same of the kernel, as far as that is known?  Only IDs may differ. */
static bool ask_alike(const struct kept_failure *a, const struct kept_failure *b)
{
	const struct request_seen *x = &verdict_of(a)->request, *y = &verdict_of(b)->request;

	for (int i = 0; i < x->nr; i++)
		for (int j = 0; j < y->nr; j++)
			if (x->places[i] == y->places[j] && x->values[i] != y->values[j] &&
			    (!may_be_pid(x->values[i], a) || !may_be_pid(y->values[j], b)))
				return false;

	return true;
}

/* The forks may also have shown that the errno is from none of the checks, and has no line. */
static bool is_better(const struct verdict *twin, const struct verdict *own)
{
	for (int i = 0; !twin->nr_candidates && twin->depth && i < own->depth; i++)
		if (own->returns[i].function == twin->returns->function)
			return true;

	return narrows(twin, own);
}

static bool fits(const struct kept_failure *twin, const struct kept_failure *kept)
{
	const struct verdict *x = verdict_of(twin), *y = verdict_of(kept);
	bool overlap = is_better(x, y);

	for (int i = 0; i < x->nr_candidates; i++)
		for (int j = 0; j < y->nr_candidates; j++)
			overlap |= is_same_line(&x->candidates[i], &y->candidates[j]);

	return overlap && ask_alike(twin, kept);
}

/* Do the @nr failures in @list all have one verdict? */
static bool are_alike(const struct kept_failure *list, int nr)
{
	for (int i = 1; i < nr; i++)
		if (list[i].known != list->known &&
		    compare_verdicts(verdict_of(&list[i]), verdict_of(list)))
			return false;

	return true;
}

static void take_twin(struct kept_failure *kept, const struct kept_failure *twin, int run)
{
	if (!twin || !fits(twin, kept)) {
		kept->differed = true;
		kept->failure.note = run == 1 ? NOTE_DIFFERED("second", "first") :
						NOTE_DIFFERED("third", "second");
	} else if (verdict_of(twin)->watched && is_better(verdict_of(twin), verdict_of(kept))) {
		twin->known->users++;
		put_known(kept->known);
		kept->known = twin->known;
		kept->failure.explanation = twin->failure.explanation;
		kept->failure.note = run == 1 ? NOTE_SEEN("second") : NOTE_SEEN("third");
	}
}

/*
 * If a call has failed equally often in both runs, the failures are twins in their order.  If it
 * has failed more often, but always alike, any will do.  Otherwise nothing tells which is which.
 */
static void pair_up(struct kept_failure *first, int nr, const struct kept_failure *later,
		    int nr_later, int run)
{
	bool paired = nr_later == nr || (nr_later > nr && are_alike(later, nr_later));

	for (int i = 0; i < nr; i++)
		if (is_open(&first[i]))
			take_twin(&first[i], paired ? &later[i] : NULL, run);
}

static void forget(struct kept_failure **list, int *nr)
{
	while (*nr) {
		put_known((*list)[--*nr].known);
		free((char *)(*list)[*nr].failure.facts.text);
	}
	free(*list);
	*list = NULL;
}

void end_run(struct runs *runs)
{
	struct kept_failure *first = runs->first, *later = runs->later;
	int end = runs->ended && !runs->overflowed ? runs->nr_first : 0;

	sort(first, runs->nr_first, by_call);
	sort(later, runs->nr_later, by_call);

	for (int i = 0, j = 0, nr; i < end; i += nr) {
		const struct failure *call = &first[i].failure;
		int nr_later = 0;

		for (nr = 1; i + nr < end && !compare_calls(&first[i + nr].failure, call);)
			nr++;
		while (j < runs->nr_later && compare_calls(&later[j].failure, call) < 0)
			j++;
		while (j + nr_later < runs->nr_later &&
		       !compare_calls(&later[j + nr_later].failure, call))
			nr_later++;

		pair_up(&first[i], nr, nr_later ? &later[j] : NULL, nr_later, runs->ended);
	}

	sort(first, runs->nr_first, by_order);
	forget(&runs->later, &runs->nr_later);
	runs->ended++;
}

/* The last run has had the breakpoints @old.  Return: true if this adds any that is new. */
static bool add_forks(struct forks *forks, const struct plan *plan, int max_cost,
		      const struct breakpoints *old)
{
	bool added = !forks->breakpoints.nr && plan->breakpoints.nr &&
		     memcmp(plan->breakpoints.addrs, old->addrs, sizeof(old->addrs));

	if (added)
		forks->breakpoints = plan->breakpoints;
	for (int i = 0; i < plan->nr && plan->forks[i].cost <= max_cost; i++)
		added |= add_fork_to(forks, plan->forks[i].addr, MAX_WATCHED);

	return added;
}

/**
 * plan_run - see whether to run the command once more
 * @runs: the failures so far
 * @doubts: those that the first run has settled by itself
 * @all_matter: the user has asked for just these failures
 * @forks: those that have been tried in earlier runs, to which this adds
 *
 * Return: true if a new fork could settle an answer that matters.
 */
bool plan_run(const struct runs *runs, const struct doubts *doubts, bool all_matter,
	      struct forks *forks)
{
	struct breakpoints old = forks->breakpoints;
	bool wanted = false;

	forks->breakpoints = (struct breakpoints) {};
	for (int pass = 0; pass < 2 && runs->ended < MAX_RUNS && !runs->overflowed; pass++) {
		for (int i = runs->nr_first; i--;) {
			const struct kept_failure *kept = &runs->first[i];

			if (is_open(kept) && (all_matter || !is_harmless(&kept->failure)) &&
			    !was_settled(doubts, &kept->failure))
				wanted |= add_forks(forks, &verdict_of(kept)->plan,
						    pass ? INT_MAX : CHEAP, &old);
		}
	}

	return wanted;
}

/* Pass the first run's failures to @print, and forget all. */
void release_failures(struct runs *runs, void (*print)(void *data, const struct failure *failure),
		      void *data)
{
	for (int i = 0; i < runs->nr_first; i++)
		print(data, &runs->first[i].failure);

	forget(&runs->first, &runs->nr_first);
	forget(&runs->later, &runs->nr_later);
}
