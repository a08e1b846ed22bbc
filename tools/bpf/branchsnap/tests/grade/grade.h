/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TESTS_GRADE_H
#define TESTS_GRADE_H

#include "base/base.h"

/* The lines that a list of the tool's JSON names.  One in any file but shapes.c is negative. */
struct lines {
	int nr, line[3];
};

struct answer {
	int tid, result;
	struct lines decided_by, because;
};

/* answer.c */

bool parse_answer(const char *json, struct answer *answer);

#endif /* TESTS_GRADE_H */
