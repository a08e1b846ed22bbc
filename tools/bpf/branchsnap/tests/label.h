/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a batch's "labels", whose lines generate/main.c describes.
 */
#ifndef TESTS_LABEL_H
#define TESTS_LABEL_H

#include <stdio.h>

#include "base/base.h"

struct label {
	int number, error, line, also, because;
	char syscall[48], shape[256];
};

static inline bool read_label(FILE *file, struct label *label)
{
	return fscanf(file, "%d %47s %d %d %d %d %255s", &label->number, label->syscall,
		      &label->error, &label->line, &label->also, &label->because,
		      label->shape) == 7;
}

#endif /* TESTS_LABEL_H */
