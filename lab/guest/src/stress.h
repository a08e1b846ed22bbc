/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LAB_STRESS_H
#define LAB_STRESS_H

#include <err.h>
#include <pthread.h>

#include "bpf_util.h"
#include "branch_helpers.h"

/*
 * Which known user branches this process takes: those of user_spin(), of user_store(),
 * or neither.  If it sees a kind that it does not take, they have leaked from another
 * task.
 */
extern enum work { NEITHER, SPINS, STORES } our_work;

/* This process has an event for all branches, so its snapshots must have them. */
extern bool asks_for_all;

/* Shared by all the processes of a run. */
extern struct totals {
	long opens, accepted, samples, entries, attaches, own_probes, forks, hotplugs, stacks;
	long own_snapshots, own_samples, interrupted, logs;
	pthread_rwlock_t unplug;
	bool stop, has_stacks;
} *totals;

#define count(total, n)	__atomic_add_fetch(&(total), n, __ATOMIC_RELAXED)

static inline bool running(void)
{
	return !__atomic_load_n(&totals->stop, __ATOMIC_RELAXED);
}

#define pick_from(array)	(array)[pick(ARRAY_SIZE(array))]

int pick(int choices);
void rest(int opens);
void migrate(void);

void receive_snapshots(int rings, int size);
void check_stack(const char *what, const struct stack *stack, __u64 filter, bool ours);
void check_unbroken(const char *what, const struct stack *stack);
void check_lead(const struct stack *stack, __u64 filter);
void check_snapshots(void);

void churn_counters(void);
void churn_probes(void);
void sample_call_stacks(void);
void keep_hooks_on(void);
void take_pmis(int program);
void log_branches(void);

#endif /* LAB_STRESS_H */
