/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which of a function's refusals a fork in its code may stand for.
 */
#ifndef BRANCHSNAP_SUSPECTS_H
#define BRANCHSNAP_SUSPECTS_H

#include "infer/refusals.h"

/**
 * struct suspects - the tests in the source that a fork may stand for
 * @filed: those that it is filed under, whether they are refusals or not
 * @refusals: the refusals that it may stand for
 */
struct suspects {
	struct tests filed, refusals;
};

/* How far a walk goes: through nodes without code, past checks or any tests too, or anywhere. */
enum reach { SILENTLY, PAST_CHECKS, PAST_TESTS, ANYWHERE };

/* reach.c */

bool reaches(const struct refusals *refusals, struct inquiry *inquiry, int from, int to,
	     enum reach reach);
bool is_beside(const struct refusals *refusals, struct inquiry *inquiry, int a, int b);
bool is_orphan(const struct refusals *refusals, int node);
void add_refusals_after(const struct refusals *refusals, struct inquiry *inquiry, int node,
			bool any, struct tests *tests);
void add_orphans_before(const struct refusals *refusals, struct inquiry *inquiry, int node,
			struct tests *tests);
void add_orphans_in(const struct refusals *refusals, struct inquiry *inquiry, int call,
		    struct tests *tests);

/* merges.c */

int anchor_at(const struct refusals *refusals, const struct arch *arch, const struct insn *insn);
void add_merged(const struct refusals *refusals, struct inquiry *inquiry,
		const struct trail *trail, const struct tests *filed, struct tests *found);

/* surplus.c */

void add_neighbours(const struct refusals *refusals, struct inquiry *inquiry,
		    const struct trail *trail, struct suspects *suspects);
void add_other_flags(const struct refusals *refusals, struct inquiry *inquiry,
		     const struct trail *trail, struct tests *found);

/* suspects.c */

void find_suspects(const struct refusals *refusals, struct inquiry *inquiry,
		   const struct trail *trail, struct suspects *suspects);

#endif /* BRANCHSNAP_SUSPECTS_H */
