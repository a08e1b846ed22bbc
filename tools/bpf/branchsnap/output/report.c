// SPDX-License-Identifier: GPL-2.0
/*
 * Which failures to print in text, and in which order.
 *
 * Most programs fail many calls before the one that matters.  So repeats are counted instead
 * of printed, and the failures come in the order of their clues.
 */
#include <errno.h>
#include <search.h>
#include <string.h>

#include "output/output.h"

#define MAX_IN_FULL	2
#define MAX_BRIEF	6
#define MAX_KINDS	4096

/* One failure of a @kind, as far as it differs from the others. */
struct instance {
	struct kind *kind;
	__u32 number;
	struct task task;
	struct facts facts;
	struct seen_value values[MAX_VALUES];
	int nr_values;
};

/* A @failure that stands for its repeats.  Once it is @shown, it counts only later ones. */
struct kind {
	struct failure failure;
	struct explanation explanation;
	enum { WAITING, SHOWN_BRIEFLY, SHOWN } shown;
	struct listed_line lines[];
};

static int compare_lines(const struct line *a, const struct line *b, int nr)
{
	int order = 0;

	for (; nr-- && !order; a++, b++)
		order = a->line - b->line ?: strcmp(a->file ?: "", b->file ?: "");

	return order;
}

/* 0 if both say the same, whichever branches have proved that. */
int compare_verdicts(const struct verdict *a, const struct verdict *b)
{
	int order = a->nr_candidates - b->nr_candidates ?: a->nr_because - b->nr_because ?:
		    a->depth - b->depth ?: strcmp(a->reason ?: "", b->reason ?: "") ?:
		    compare_lines(a->candidates, b->candidates, a->nr_candidates) ?:
		    compare_lines(a->because, b->because, a->nr_because) ?:
		    compare_lines(&a->tested_by, &b->tested_by, 1);

	for (int i = 0; i < a->depth && !order; i++)
		order = compare(a->returns[i].function, b->returns[i].function) ?:
			compare(a->returns[i].result, b->returns[i].result);

	return order;
}

/* 0 if one program has got one errno from one call in both. */
int compare_calls(const struct failure *a, const struct failure *b)
{
	return compare(a->result, b->result) ?: strcmp(a->syscall, b->syscall) ?:
	       compare(a->via, b->via) ?: strcmp(a->task.comm, b->task.comm) ?:
	       strcmp(find_fact(a->facts, FACT_REQUEST) ?: "",
		      find_fact(b->facts, FACT_REQUEST) ?: "");
}

static int compare_witnesses(const struct witnesses *a, const struct witnesses *b)
{
	return compare(a->capabilities, b->capabilities) ?: a->in_walk - b->in_walk ?:
	       strcmp(a->module ?: "", b->module ?: "") ?:
	       strcmp(a->firewall ?: "", b->firewall ?: "");
}

static int compare_kinds(const void *a, const void *b)
{
	const struct failure *x = a, *y = b;

	return compare_calls(x, y) ?:
	       compare_verdicts(&x->explanation->verdict, &y->explanation->verdict) ?:
	       compare_witnesses(&x->explanation->verdict.witnesses,
				 &y->explanation->verdict.witnesses);
}

/* libcap asks by EINVAL how many capabilities there are. */
static bool counts_capabilities(const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;

	return failure->result == -EINVAL && verdict->nr_candidates &&
	       !strcmp(verdict->candidates->function, "cap_task_prctl");
}

/* Only a failure that its program has not spoken of is judged by its errno. */
bool is_harmless(const struct failure *failure)
{
	return !failure->clue && (is_routine(failure->result) || counts_capabilities(failure) ||
				  is_question(failure->syscall, failure->result));
}

/* A program tends to give up soon after the failure that matters. */
static int by_likelihood(const void *a, const void *b)
{
	const struct failure *x = *(struct failure **)a, *y = *(struct failure **)b;

	return compare(y->clue, x->clue) ?: is_harmless(x) - is_harmless(y) ?:
	       x->outdone - y->outdone ?: compare(y->order, x->order);
}

/* Is @failure given in full, if it comes at this @place? */
static bool deserves_all(const struct report *report, const struct failure *failure, int place)
{
	if (report->narrowed)
		return true;

	return place < MAX_IN_FULL && !is_harmless(failure) && !(place && failure->outdone) &&
	       (failure->clue || (!report->unexplained && !report->explained));
}

static void print_kinds(struct report *report, struct kind **kinds, int nr)
{
	struct printer *printer = report->printer;
	unsigned long rest = 0;
	int i;

	for (i = 0; i < nr && deserves_all(report, &kinds[i]->failure, i); i++) {
		print_failure(printer, &kinds[i]->failure, kinds[i]->failure.outdone && i);
		kinds[i]->shown = SHOWN;
	}

	if (i < nr)
		fprintf(printer->out,
			"%s, which -e ERRNO or the system call's name explains in full:\n",
			i ? "Other failures" : "Failures of no known effect");
	for (int brief = 0; i < nr && (brief < MAX_BRIEF || !is_harmless(&kinds[i]->failure));
	     brief++)
		print_failure(printer, &kinds[i++]->failure, true);

	for (int j = i; j < nr; j++)
		rest += kinds[j]->failure.count;
	if (rest)
		fprintf(printer->out,
			"  and %lu more, of %d kind%s, with routine errors such as %s\n",
			rest, nr - i, nr - i > 1 ? "s" : "", errno_name(kinds[i]->failure.result));
	print_release(printer);

	for (i = 0; i < nr; i++) {
		kinds[i]->failure.count = 0;
		kinds[i]->shown = kinds[i]->shown ?: SHOWN_BRIEFLY;
	}
}

/*
 * Print the failures that have been waiting: @all, or those that have a clue.
 *
 * Return: true if some still wait.
 */
bool report_pending(struct report *report, bool all)
{
	struct kind **due = must(calloc(report->nr + 1, sizeof(*due)));
	bool waits = false;
	int nr = 0;

	for (int i = 0; i < report->nr; i++) {
		struct kind *kind = report->kinds[i];

		if (!kind->shown && (all || report->narrowed || kind->failure.clue))
			due[nr++] = kind;
		else
			waits |= !kind->shown;
	}

	qsort(due, nr, sizeof(*due), by_likelihood);
	if (nr)
		print_kinds(report, due, nr);
	free(due);
	return waits;
}

static void free_kind(void *data)
{
	struct kind *kind = data;

	for (int i = 0; i < MAX_OTHERS; i++)
		free(kind->failure.others[i]);
	free((char *)kind->failure.facts.text);
	free(kind);
}

/* Print what is waiting, and count what has come again after it was printed.  Then forget all. */
void report_repeats(struct report *report)
{
	bool any = false;

	report_pending(report, true);
	for (int i = 0; i < report->nr; i++) {
		const struct failure *failure = &report->kinds[i]->failure;

		if (failure->count && !any)
			fputs("Failures that have come again:\n", report->printer->out);
		if (failure->count)
			print_failure(report->printer, failure, true);
		any |= failure->count;
	}

	for (int i = 0; report->recent && i < MAX_RECENT; i++)
		free((char *)report->recent[i].facts.text);
	free(report->recent);
	tdestroy(report->tree, free_kind);
	free(report->kinds);
	*report = (struct report) { .printer = report->printer, .narrowed = report->narrowed };
}

static struct kind *new_kind(const struct failure *failure)
{
	const struct listing *listing = &failure->explanation->listing;
	size_t size = listing->nr * sizeof(*listing->lines);
	struct kind *kind = must(malloc(sizeof(*kind) + size));

	kind->failure = *failure;
	kind->failure.count = 0;
	kind->failure.clue = CLUE_NONE;
	kind->failure.facts = copy_facts(failure->facts);
	kind->failure.explanation = &kind->explanation;
	kind->explanation = *failure->explanation;
	kind->shown = WAITING;
	if (size)
		kind->explanation.listing.lines = memcpy(kind->lines, listing->lines, size);
	return kind;
}

static bool outdoes(const struct failure *a, const struct failure *b)
{
	const struct verdict *x = &a->explanation->verdict, *y = &b->explanation->verdict;

	return x->watched && !has_plan(&x->plan) && has_plan(&y->plan) &&
	       !compare_calls(a, b) && narrows(x, y);
}

/* Have two failures of one kind asked for the same?  Pointers differ without a meaning. */
static bool ask_the_same(struct facts a, struct facts b)
{
	for (const char *fact = NULL; next_fact(a, &fact);) {
		bool found = !is_argument(fact) || *fact == FACT_POINTER;

		for (const char *other = NULL; next_fact(b, &other);)
			found = found || !strcmp(fact, other);
		if (!found)
			return false;
	}

	return true;
}

static void note_argument(struct failure *kind, const char *argument)
{
	for (int i = 0; argument && i < MAX_OTHERS; i++) {
		kind->others[i] = kind->others[i] ?: must(strdup(argument));
		if (!strcmp(kind->others[i], argument))
			return;
	}
}

/* Let @instance stand for its kind. */
static void choose(const struct instance *instance)
{
	struct failure *failure = &instance->kind->failure;
	struct verdict *verdict = &instance->kind->explanation.verdict;

	free((char *)failure->facts.text);
	failure->facts = copy_facts(instance->facts);
	failure->task = instance->task;
	failure->number = instance->number;
	memcpy(verdict->values, instance->values, sizeof(verdict->values));
	verdict->nr_values = instance->nr_values;
}

static struct instance *remember(struct report *report, const struct failure *failure,
				 struct kind *kind)
{
	const struct verdict *verdict = &failure->explanation->verdict;
	struct instance *instance;

	report->recent = report->recent ?: must(calloc(MAX_RECENT, sizeof(*instance)));
	instance = &report->recent[failure->number % MAX_RECENT];
	free((char *)instance->facts.text);
	*instance = (struct instance) {
		kind, failure->number, failure->task, copy_facts(failure->facts), {},
		verdict->nr_values
	};
	memcpy(instance->values, verdict->values, sizeof(verdict->values));
	return instance;
}

/* Queue @failure, or count it as a repeat. */
void report_failure(struct report *report, const struct failure *failure)
{
	struct kind **known = tfind(failure, &report->tree, compare_kinds), *kind;
	const struct instance *instance;

	if (known) {
		kind = *known;
	} else {
		if (report->nr == MAX_KINDS)
			report_repeats(report);
		kind = new_kind(failure);
		for (int i = 0; i < report->nr; i++) {
			kind->failure.outdone |=
				outdoes(&report->kinds[i]->failure, &kind->failure);
			report->kinds[i]->failure.outdone |= outdoes(&kind->failure,
								     &report->kinds[i]->failure);
		}

		must(tsearch(kind, &report->tree, compare_kinds));
		report->kinds = grow(report->kinds, report->nr, sizeof(kind));
		report->kinds[report->nr++] = kind;
	}

	instance = remember(report, failure, kind);
	note_argument(&kind->failure, main_argument(failure->facts));
	kind->failure.varies = kind->failure.count && (kind->failure.varies ||
			       !ask_the_same(failure->facts, kind->failure.facts));
	if (!kind->failure.count || !kind->failure.clue) {
		choose(instance);
		kind->failure.order = ++report->seen;
	}

	kind->failure.count++;
	report_clue(report, failure->number, failure->clue);
}

/* The failure that has this @number has turned out to matter. */
void report_clue(struct report *report, __u32 number, enum clue clue)
{
	const struct instance *instance = report->recent ? &report->recent[number % MAX_RECENT] :
					  NULL;
	struct kind *kind = instance && instance->number == number ? instance->kind : NULL;

	if (!kind || !clue || clue < kind->failure.clue)
		return;

	/* A service may lose worker after worker in one way, so say that in full only once. */
	if (kind->shown == SHOWN_BRIEFLY || (kind->shown && !kind->failure.clue))
		kind->shown = WAITING;
	if (!kind->shown && !kind->failure.count)
		kind->failure.count = 1;

	choose(instance);
	report->explained |= clue == CLUE_FATAL && !report->printer->waits;
	kind->failure.clue = clue;
	kind->failure.order = ++report->seen;
}
