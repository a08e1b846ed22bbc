// SPDX-License-Identifier: GPL-2.0
/*
 * Which failures to print, and when.
 *
 * Most programs fail many calls before the one that matters.  So text waits for a
 * moment, counts repeats instead of printing them, and puts the likeliest first.
 * A command's JSON waits too, as reading debug info is slow while the probes are there.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "explain.h"

/* Print after QUIET_MS without a new kind of failure, or after MAX_WAIT_MS at the latest. */
#define QUIET_MS	2000
#define MAX_WAIT_MS	10000
#define MAX_IN_FULL	2
#define MAX_BRIEF	6
#define MAX_KINDS	1024

/* One failure of each kind.  The first @nr_printed are printed, and count only later repeats. */
static struct failure *failures[MAX_KINDS];
static int nr_failures, nr_printed;
static unsigned long nr_seen;
static long oldest_ms, newest_ms;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_repeat(const struct failure *a, const struct failure *b)
{
	const struct answer *x = &a->answer, *y = &b->answer;

	if (a->head.result != b->head.result || strcmp(a->syscall, b->syscall) ||
	    strcmp(a->head.comm, b->head.comm) || x->reason != y->reason ||
	    x->nr_checks != y->nr_checks || x->chain->function != y->chain->function)
		return false;

	for (int i = 0; i < x->nr_checks; i++)
		if (x->checks[i].addr != y->checks[i].addr)
			return false;

	return true;
}

/* readlink() is also how programs ask whether a file is a link. */
static bool is_harmless(const struct failure *failure)
{
	return is_routine(failure->head.result) ||
	       (failure->head.result == -EINVAL && strstr(failure->syscall, "readlink"));
}

/* A program tends to give up soon after the failure that matters. */
static int by_likelihood(const void *a, const void *b)
{
	const struct failure *x = *(struct failure **)a, *y = *(struct failure **)b;

	return is_harmless(x) - is_harmless(y) ?: compare(y->order, x->order);
}

/* Print the failures that have been waiting. */
void report_pending(void)
{
	bool narrowed = options.nr_patterns || options.wanted;
	struct failure **pending = failures + nr_printed;
	int nr = nr_failures - nr_printed, i;

	if (options.json) {
		for (i = 0; i < nr; i++) {
			print_failure(pending[i], false);
			free(pending[i]);
		}
		nr_failures = 0;
		return;
	}

	qsort(pending, nr, sizeof(*pending), by_likelihood);

	for (i = 0; i < nr; i++) {
		if (i && !narrowed && (i == MAX_IN_FULL || is_harmless(pending[i])))
			break;
		print_failure(pending[i], false);
	}

	if (i < nr)
		puts("Other failures, which -e ERRNO or the system call's name explains in full:");
	for (int brief = 0; i < nr; i++)
		if (brief++ < MAX_BRIEF || !is_harmless(pending[i]))
			print_failure(pending[i], true);
		else if (brief == MAX_BRIEF + 1 || !is_harmless(pending[i - 1]))
			printf("  and %d more kinds with routine errors, such as %s\n", nr - i,
			       errno_name(pending[i]->head.result));

	for (i = 0; i < nr; i++)
		pending[i]->count = 0;
	nr_printed = nr_failures;
}

/* At the end, count what has come again after it was printed. */
void report_repeats(void)
{
	bool any = false;

	report_pending();
	for (int i = 0; i < nr_failures; i++) {
		if (failures[i]->count && !any)
			puts("Failures that have come again:");
		if (failures[i]->count)
			print_failure(failures[i], true);
		any |= failures[i]->count;
		free(failures[i]);
	}

	nr_failures = 0;
	nr_printed = 0;
}

/* Queue @failure, or count it as a repeat.  This file frees it. */
void report_failure(struct failure *failure)
{
	failure->count = 1;
	failure->order = ++nr_seen;

	for (int i = 0; i < nr_failures && !options.json; i++) {
		if (is_repeat(failures[i], failure)) {
			failures[i]->count++;
			failures[i]->order = failure->order;
			free(failure);
			return;
		}
	}

	if (nr_failures == MAX_KINDS)
		report_repeats();

	newest_ms = now_ms();
	if (nr_failures == nr_printed)
		oldest_ms = newest_ms;
	failures[nr_failures++] = failure;

	if (options.json && !options.command)
		report_pending();
}

/* The milliseconds until report_pending() is due, or -1 if it has nothing to do. */
int report_timeout(void)
{
	long left = MIN(newest_ms + QUIET_MS, oldest_ms + MAX_WAIT_MS) - now_ms();

	return nr_failures == nr_printed ? -1 : left < 0 ? 0 : left;
}
