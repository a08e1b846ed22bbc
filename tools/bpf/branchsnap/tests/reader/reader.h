/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the programs that make inputs for the tool's reader share.
 */
#ifndef TESTS_READER_H
#define TESTS_READER_H

#include "cli/cli.h"

/* A whole capture in memory.  It owns its chunks. */
struct capture {
	struct chunk **chunks;
	int nr;
};

/* capture.c */

struct chunk *clone_chunk(const struct chunk *chunk);
void insert_chunk(struct capture *capture, int at, struct chunk *chunk);
struct chunk *take_chunk(struct capture *capture, int at);
void load_capture(struct capture *capture, FILE *file);
void save_capture(const struct capture *capture, FILE *file);
void free_capture(struct capture *capture);

/* mutate.c */

void mutate(struct capture *capture);

#endif /* TESTS_READER_H */
