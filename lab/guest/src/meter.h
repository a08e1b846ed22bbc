/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measuring in the guest, whose time advances by one nanosecond for each instruction.
 */
#include <limits.h>
#include <sys/param.h>
#include <time.h>

#define BATCHES		15

static inline long instructions(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* One @action's cost, in the cheapest of the batches.  That has no timer, nor the other CPU. */
static inline double least_cost(long (*meter)(void), void (*action)(void), int batch)
{
	long least = LONG_MAX;

	for (int i = 0; i < BATCHES; i++) {
		long start = meter();

		for (int j = 0; j < batch; j++)
			action();
		start = meter() - start;
		least = MIN(least, start);
	}

	return (double)least / batch;
}
