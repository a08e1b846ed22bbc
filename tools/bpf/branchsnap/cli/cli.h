/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The command line, and the loops that feed a capture to the explainer: from the kernel in
 * a live run, or from a file.
 */
#ifndef BRANCHSNAP_CLI_H
#define BRANCHSNAP_CLI_H

#include <stdatomic.h>
#include <sys/types.h>

#include "output/output.h"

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
	const char *kernel_dir, *cgroup;
	const char *read, *write, *output;
	bool branches, source, json, again, user_stack;
};

void parse_options(struct options *options, int argc, char **argv);

/* copy.c */

struct copy;

void redirect_output(const char *path);
struct copy *copy_create(const char *path);
void copy_chunk(struct copy *copy, const struct chunk *chunk);
bool copy_flush(struct copy *copy);
bool copy_close(struct copy *copy);

/* doubts.c */

#define MAX_WATCHED	1024

/* The forks that should have kprobes, and those that should have breakpoints. */
struct forks {
	__u64 addrs[MAX_WATCHED];
	int nr;
	struct breakpoints breakpoints;
};

/* The failures that their next occurrence could settle. */
struct doubts {
	struct doubt **all;
	int nr;
	unsigned long seen, round;
};

bool add_fork_to(struct forks *forks, __u64 addr, int limit);
void note_doubt(struct doubts *doubts, const struct failure *failure);
void note_mattered(struct doubts *doubts, __u32 number);
bool was_settled(const struct doubts *doubts, const struct failure *failure);
void forks_of_doubts(struct doubts *doubts, bool all_matter, bool harmless, struct forks *forks);
void free_doubts(struct doubts *doubts);

/* runs.c */

#define MAX_RUNS	3

/* The explanation of all failures with one fingerprint, for as long as somebody needs it. */
struct known {
	__u64 fingerprint;
	int users;
	struct explanation explanation;
};

/* The failures of a command that may be run again: those of its first run, and of the present. */
struct runs {
	struct kept_failure *first, *later;
	int nr_first, nr_later;
	int ended;		/* how many runs have */
	bool overflowed;
};

void put_known(void *known);
bool keep_failure(struct runs *runs, const struct failure *failure, struct known *known);
void keep_clue(struct runs *runs, __u32 number, enum clue clue);
void end_run(struct runs *runs);
bool plan_run(const struct runs *runs, const struct doubts *doubts, bool all_matter,
	      struct forks *forks);
void release_failures(struct runs *runs, void (*print)(void *data, const struct failure *failure),
		      void *data);

/* input.c */

/*
 * What stdin has to give.  A file is at an @offset, which is -1 for others.  A pipe has bytes
 * @waiting, and is @complete if its writer has gone.  @copy is another pipe with those, or -1.
 */
struct input {
	off_t offset;
	int waiting, copy;
	bool complete;
};

void note_input(struct input *input);
bool restore_input(const struct input *input);

/* command.c */

/* There are @nr processes, one for each run. */
struct command {
	char **argv;
	pid_t pids[MAX_RUNS];
	int gates[MAX_RUNS];
	int nr, started, status;
	atomic_int running;	/* the process of the present run, or 0 */
};

void fork_command(struct command *command, char **argv, int runs);
bool start_run(struct command *command);
int end_of_run(struct command *command);
void dismiss_command(struct command *command);

/* explainer.c */

struct explainer;

/* Creates the file of --write, so call it before the command starts. */
struct explainer *explainer_new(const struct options *options);
/* Takes over @chunk.  Return: READ_OK, or why it cannot follow the chunks before it. */
enum read_status explain_chunk(struct explainer *explainer, struct chunk *chunk);
/* Set @forks to those that would settle the failures so far, but for @harmless ones if false. */
void explainer_forks(struct explainer *explainer, bool harmless, struct forks *forks);
/* After a run, add to @forks.  Return: false if no answer needs another. */
bool explainer_wants_run(struct explainer *explainer, struct forks *forks);
const struct image *explainer_image(const struct explainer *explainer);
/*
 * Print the answers that are waiting: @all, or those that a program has complained of.
 * Return: false once neither output nor file takes more.
 */
bool explainer_flush(struct explainer *explainer, bool all);
/* Print the rest, and free @explainer.  Return: false, after a message, if a write has failed. */
bool explainer_finish(struct explainer *explainer);

/* live.c and replay.c.  Return: the exit status. */

int run_live(const struct options *options);
int run_replay(const struct options *options);

bool is_selected(const struct options *options, enum mode mode, const char *object,
		 const char *name, __s64 result);

#endif /* BRANCHSNAP_CLI_H */
