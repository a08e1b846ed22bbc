// SPDX-License-Identifier: GPL-2.0
/*
 * Which failures to print in text, and in which order.
 *
 * Most programs fail many calls before the one that matters.  So repeats are counted instead
 * of printed, and the likeliest failure comes first.
 */
#include <errno.h>
#include <search.h>
#include <string.h>

#include "output/output.h"

#define MAX_IN_FULL	2
#define MAX_BRIEF	6
#define MAX_KINDS	4096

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
	       strcmp(a->task.comm, b->task.comm);
}

static int compare_kinds(const void *a, const void *b)
{
	const struct failure *x = a, *y = b;

	return compare_calls(x, y) ?:
	       compare_verdicts(&x->explanation->verdict, &y->explanation->verdict);
}

/* Programs ask by EINVAL whether a file is a link, and libcap how many capabilities there are. */
static bool is_question(const struct failure *failure)
{
	const struct verdict *verdict = &failure->explanation->verdict;

	return failure->result == -EINVAL &&
	       (strstr(failure->syscall, "readlink") ||
		(verdict->nr_candidates &&
		 !strcmp(verdict->candidates->function, "cap_task_prctl")));
}

bool is_harmless(const struct failure *failure)
{
	return !failure->explanation->verdict.lacks_interpreter &&
	       (is_routine(failure->result) || is_question(failure));
}

/* A program tends to give up soon after the failure that matters. */
static int by_likelihood(const void *a, const void *b)
{
	const struct failure *x = *(struct failure **)a, *y = *(struct failure **)b;

	return is_harmless(x) - is_harmless(y) ?: x->outdone - y->outdone ?:
	       compare(y->order, x->order);
}

/* Print the failures that have been waiting. */
void report_pending(struct report *report)
{
	struct failure **pending = report->failures + report->nr_printed;
	int nr = report->nr - report->nr_printed, i;
	struct printer *printer = report->printer;
	unsigned long rest = 0;

	if (!nr)
		return;

	qsort(pending, nr, sizeof(*pending), by_likelihood);

	for (i = 0; i < nr; i++) {
		if (i && !report->narrowed &&
		    (i == MAX_IN_FULL || is_harmless(pending[i]) || pending[i]->outdone))
			break;
		print_failure(printer, pending[i], pending[i]->outdone && i);
	}

	if (i < nr)
		fprintf(printer->out,
			"Other failures, which -e ERRNO or the system call's name explains in full:\n");
	for (int brief = 0; i < nr && (brief < MAX_BRIEF || !is_harmless(pending[i])); brief++)
		print_failure(printer, pending[i++], true);

	for (int j = i; j < nr; j++)
		rest += pending[j]->count;
	if (rest)
		fprintf(printer->out,
			"  and %lu more, of %d kind%s, with routine errors such as %s\n",
			rest, nr - i, nr - i > 1 ? "s" : "", errno_name(pending[i]->result));

	for (i = 0; i < nr; i++)
		pending[i]->count = 0;
	report->nr_printed = report->nr;
}

/* Print what is waiting, and count what has come again after it was printed.  Then forget all. */
void report_repeats(struct report *report)
{
	bool any = false;

	report_pending(report);
	for (int i = 0; i < report->nr; i++) {
		if (report->failures[i]->count && !any)
			fputs("Failures that have come again:\n", report->printer->out);
		if (report->failures[i]->count)
			print_failure(report->printer, report->failures[i], true);
		any |= report->failures[i]->count;
	}

	tdestroy(report->kinds, free);
	free(report->failures);
	*report = (struct report) { .printer = report->printer, .narrowed = report->narrowed };
}

/* A copy of @failure and of its explanation, in one block. */
static struct failure *copy_of(const struct failure *failure)
{
	const struct listing *listing = &failure->explanation->listing;
	size_t size = listing->nr * sizeof(*listing->lines);
	struct {
		struct failure failure;
		struct explanation explanation;
		struct listed_line lines[];
	} *copy = must(malloc(sizeof(*copy) + size));

	copy->failure = *failure;
	copy->failure.count = 0;
	copy->failure.explanation = &copy->explanation;
	copy->explanation = *failure->explanation;
	if (size)
		copy->explanation.listing.lines = memcpy(copy->lines, listing->lines, size);
	return &copy->failure;
}

static bool outdoes(const struct failure *a, const struct failure *b)
{
	const struct verdict *x = &a->explanation->verdict, *y = &b->explanation->verdict;

	return x->watched && !has_plan(&x->plan) && has_plan(&y->plan) &&
	       !compare_calls(a, b) && narrows(x, y);
}

/* Queue @failure, or count it as a repeat. */
void report_failure(struct report *report, const struct failure *failure)
{
	struct failure **known = tfind(failure, &report->kinds, compare_kinds), *kind;

	if (known) {
		kind = *known;
	} else {
		if (report->nr == MAX_KINDS)
			report_repeats(report);
		kind = copy_of(failure);
		for (int i = 0; i < report->nr; i++) {
			kind->outdone |= outdoes(report->failures[i], kind);
			report->failures[i]->outdone |= outdoes(kind, report->failures[i]);
		}

		must(tsearch(kind, &report->kinds, compare_kinds));
		report->failures = grow(report->failures, report->nr, sizeof(kind));
		report->failures[report->nr++] = kind;
	}

	kind->count++;
	kind->order = ++report->seen;
}
