/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a function's source says about one result.  A REFUSAL is a test that has an outcome
 * from which the function is bound to give that result: a check for it.  A guard in the exit
 * code, a retry and a test in clean-up code are not refusals.
 */
#ifndef BRANCHSNAP_REFUSALS_H
#define BRANCHSNAP_REFUSALS_H

#include "infer/filing.h"
#include "infer/graph.h"

/* The FATE of a node: what the paths from there make first. */
enum { MAKES_IT = 1, MAKES_OTHER = 2, MAKES_NONE = 4 };

/* A refusal has the errno in an arm of its own, or leads to it by not leaving early. */
enum { REFUSES = 1, REFUSES_IN_ARM };

/**
 * struct refusals - a function's checks for one result
 * @function: the function, which has a filing
 * @outline: its outline.  Without one, nothing is known.
 * @outcome: the result
 * @makes: for each node, MAKES_IT or MAKES_OTHER if it settles on that result or another errno
 * @fate: for each node
 * @refuses: for each node, REFUSES or REFUSES_IN_ARM if it is a refusal
 * @passed: for each node, HAS_* for its code that has run after the fork that is being judged
 */
struct refusals {
	const struct function *function;
	const struct outline *outline;
	struct outcome outcome;
	__u8 *makes, *fate, *passed, *refuses;
};

/* refusals.c */

void find_refusals(struct refusals *refusals, struct inquiry *inquiry,
		   const struct function *function, const struct outcome *outcome);
void free_refusals(struct refusals *refusals);
void note_passed(struct refusals *refusals, const struct arch *arch, const struct insn *insn);
bool is_patched_check(const struct refusals *refusals, const struct insn *insn);
bool drops_result(const struct outline *outline, int index);
bool is_handed_up(const struct outline *outline, int index);
bool sets_int(const struct outline *outline, int index);
bool passes_stored(const struct outline *outline, int index);
bool passes_on(const struct outline *outline, int index);
bool is_doomed(const struct refusals *refusals, int node);
bool has_its_errno(const struct refusals *refusals, int node);

#endif /* BRANCHSNAP_REFUSALS_H */
