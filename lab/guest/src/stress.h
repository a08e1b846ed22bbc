/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LAB_STRESS_H
#define LAB_STRESS_H

#include <err.h>

#include "branch_helpers.h"

/* Shared by all the processes of a run. */
extern struct totals {
	long opens, samples, entries, attaches, forks, hotplugs, pmis;
	bool stop;
} *totals;

#define count(total, n)	__atomic_add_fetch(&(total), n, __ATOMIC_RELAXED)

static inline bool running(void)
{
	return !__atomic_load_n(&totals->stop, __ATOMIC_RELAXED);
}

int pick(int choices);
void rest(int opens);
struct perf_event_attr random_counter(void);
struct perf_event_attr random_probe(void);
void churn_events(struct perf_event_attr (*random_attr)(void), bool spinner);
void keep_hooks_on(void);
void take_pmis(int program);

#endif /* LAB_STRESS_H */
