/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the disassembler says of one instruction.
 */
#ifndef TESTS_LISTING_H
#define TESTS_LISTING_H

#include "arch/decoder.h"

struct claim {
	enum flow flow;
	__u64 target;
	bool conditional, stores;
	__u64 written;		/* a bit for each register */
};

/* claims.c */

/* Return: false if @text is no instruction. */
bool parse_claim(enum arch_id id, const char *text, struct claim *claim);

#endif /* TESTS_LISTING_H */
