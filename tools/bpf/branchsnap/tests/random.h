/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Seeded random numbers.  POSIX defines the sequence of lrand48(), so a seed means the same
 * with every C library.
 */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include "base/base.h"

static inline void seed_random(unsigned long seed, unsigned long stream)
{
	srand48(seed * 1000003 + stream);
	/* The first numbers after neighbouring seeds are alike. */
	for (int i = 0; i < 8; i++)
		lrand48();
}

/* From 0 to @limit - 1. */
static inline int roll(int limit)
{
	return (__u64)lrand48() * limit >> 31;
}

static inline bool chance(int percent)
{
	return roll(100) < percent;
}

#endif /* TESTS_RANDOM_H */
