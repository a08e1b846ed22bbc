/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The command line, and the loops that feed a capture to the explainer: from the kernel in
 * a live run, or from a file.
 */
#ifndef BRANCHSNAP_CLI_H
#define BRANCHSNAP_CLI_H

#include <sys/types.h>

#include "format/format.h"

/* options.c */

struct options {
	int argc;
	char **argv;		/* as it was typed */
	char **patterns;
	int nr_patterns;
	char **command;
	pid_t *pids;
	int nr_pids;
	enum mode mode;		/* MODE_RETURN unless -E or -t is given */
	int wanted;		/* an errno, or WANT_* */
	unsigned long count;
	__u64 filter;
	const char *kernel_dir;
	const char *read, *write;
	bool branches, source, json;
};

void parse_options(struct options *options, int argc, char **argv);

/* copy.c */

struct copy;

struct copy *copy_create(const char *path);
void copy_chunk(struct copy *copy, const struct chunk *chunk);
bool copy_flush(struct copy *copy);
bool copy_close(struct copy *copy);

/* explainer.c */

struct explainer;

/* Creates the file of --write, so call it before the command starts. */
struct explainer *explainer_new(const struct options *options);
/* Takes over @chunk.  Return: READ_OK, or why it cannot follow the chunks before it. */
enum read_status explain_chunk(struct explainer *explainer, struct chunk *chunk);
/* Print the answers that are waiting.  Return: false once neither output nor file takes more. */
bool explainer_flush(struct explainer *explainer);
/* Print the rest, and free @explainer.  Return: false, after a message, if a write has failed. */
bool explainer_finish(struct explainer *explainer);

/* live.c and replay.c.  Return: the exit status. */

int run_live(const struct options *options);
int run_replay(const struct options *options);

bool is_selected(const struct options *options, enum mode mode, const char *object,
		 const char *name, __s64 result);

#endif /* BRANCHSNAP_CLI_H */
