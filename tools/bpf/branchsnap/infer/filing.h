/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which node of a function's outline each instruction is FILED under, by the debug info.
 *
 * That is evidence, not proof.  The compiler merges two tests into one branch, lets two
 * arms share one copy of a test, and drops a test whose outcome it knows from an earlier
 * one.  In each case a test is left without a branch of its own: it is an ORPHAN.
 */
#ifndef BRANCHSNAP_FILING_H
#define BRANCHSNAP_FILING_H

#include "infer/function.h"
#include "infer/outline.h"

#define MAX_TESTS	32
#define MAX_OPERANDS	32

/**
 * struct spot - where an instruction is filed
 * @node: its node in the innermost scope that has an outline, or 0
 * @token: its token there, or 0 if it is in an inlined call without an outline
 * @patch_site: it is a static key or an alternative: a no-op or a jump, as the kernel chooses
 * @split: it is a fork, filed as the one beside it is.  Both may have been one for a while.
 * @doubled: it is one of two forks in a row for one test
 * @unread: it is in a function whose text is missing
 */
struct spot {
	int node, token;
	bool patch_site, unread, split, doubled;
};

/* What a node has of the code.  A fork may be a conditional move; an effect a call or a store. */
enum { HAS_FORK = 1, HAS_EFFECT = 2, HAS_CALL = 4, HAS_LOAD = 8, HAS_INNER_FORK = 16 };

/* Without an @outline, because the source is missing or differs, @spots have no nodes. */
struct filing {
	const struct debug_chunk *parts[MAX_PARTS];
	struct outline *outline;
	struct spot *spots;
	__u8 *has;
	bool partial;		/* some spots are unread */
};

/* A set of nodes, best first.  It is @full if there were too many. */
struct tests {
	int nodes[MAX_TESTS];
	int nr;
	bool full;
};

/* filing.c */

struct filing *filing_of(struct inquiry *inquiry, struct function *function);
void free_filing(struct filing *filing);
const struct spot *spot_of(const struct function *function, const struct insn *insn);
bool is_patch_site(struct inquiry *inquiry, struct function *function, const struct insn *insn);
bool has_effect(const struct arch *arch, const struct insn *insn);
int loaded_for(const struct arch *arch, const struct function *function, const struct insn *insn);
int test_above(const struct outline *outline, int node);
bool is_within(const struct outline *outline, int node, int outer);
bool is_in_condition(const struct outline *outline, int node, int term);
bool has_test(const struct tests *tests, int node);
void add_test(struct tests *tests, int node);
void filed_tests(const struct arch *arch, const struct function *function, const struct insn *insn,
		 struct tests *tests);
struct line line_of_node(const struct function *function, int node, __u64 addr);

/* operands.c */

#define MAX_TRAIL	192

/**
 * struct trail - the instructions that a path has run up to a fork, newest first
 * @insns: the first is the fork's own
 * @nr: how many there are
 * @unclear: other paths have come to the fork too, or earlier branches are not known
 * @computes: it leads to an instruction that computes the result, and not to a fork
 */
struct trail {
	const struct insn *insns[MAX_TRAIL];
	int nr;
	bool unclear, computes;
};

/* Following a value back to the instructions that have made it. */
struct slice {
	const struct arch *arch;
	__u64 wanted;		/* a bit for each register that still holds a part of it */
};

struct slice slice_of(const struct arch *arch, const struct insn *insn);
bool is_operand(struct slice *slice, const struct insn *insn);
int count_comparisons(const struct arch *arch, const struct trail *trail);
bool tests_one_bit(const struct arch *arch, const struct trail *trail);
bool may_combine(const struct arch *arch, const struct trail *trail);
const struct op *last_write(const struct insn *insn, int reg);

#endif /* BRANCHSNAP_FILING_H */
