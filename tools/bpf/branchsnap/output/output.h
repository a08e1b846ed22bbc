/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Printing verdicts and snapshots, as text or as JSON.  All that is printed has been decided.
 */
#ifndef BRANCHSNAP_OUTPUT_H
#define BRANCHSNAP_OUTPUT_H

#include "infer/infer.h"

#define COLUMNS		100
#define MAX_OTHERS	6

/**
 * struct printer - where and how to print
 * @out: the stream
 * @image: for names and lines
 * @mode: the capture's
 * @release: and its kernel's
 * @json: print JSON
 * @branches: in text, print the proof of a verdict too
 * @source: and the source lines on its way
 * @settle: the command that would settle a verdict which has a plan, or NULL
 * @waits: there is no command, so only a repeat of its own can settle one
 * @warned: the user has been told that a source file is missing
 * @introduced: and of the release
 */
struct printer {
	FILE *out;
	const struct image *image;
	enum mode mode;
	const char *release;
	bool json, branches, source;
	char *settle;
	bool waits, warned, introduced;
};

/* A verdict, with the lines of its proof if those are to be printed. */
struct explanation {
	struct verdict verdict;
	struct listing listing;
};

/**
 * struct failure - a failed call or request, or why a signal was sent
 * @task: whose it was
 * @syscall: as in its chunk
 * @result: the same
 * @via: the same
 * @facts: the same
 * @number: its place in the capture, by which a clue names it
 * @clue: the strongest that there is for it
 * @count: how often it has come
 * @order: higher for newer ones
 * @explanation: its verdict
 * @note: what another run has shown, or NULL
 * @outdone: one like it has a better verdict
 * @varies: its repeats have had other arguments
 * @others: the first few main arguments that there have been among those
 */
struct failure {
	struct task task;
	char syscall[sizeof(((struct failure_chunk *)0)->syscall)];
	__s64 result;
	enum via via;
	struct facts facts;
	__u32 number;
	enum clue clue;
	unsigned long count, order;
	const struct explanation *explanation;
	const char *note;
	bool outdone, varies;
	char *others[MAX_OTHERS];
};

/* A snapshot, with its real @result.  Without a snapshot's mappings, user addresses stay bare. */
struct sighting {
	const struct snapshot_chunk *snapshot;
	struct facts facts;
	const struct failure *cause;	/* of a signal that the kernel has sent, or NULL */
	__s64 result;
	struct branch_list list;
	struct listing listing;
};

/* text.c */

void print_text(FILE *out, const char *text, bool json);
[[gnu::format(printf, 3, 4)]] void print_wrapped(FILE *out, const char *indent, const char *format,
						 ...);
void print_word(FILE *out, const char *word);
void print_warning(const char *text);
void print_result(FILE *out, __s64 result, enum result_kind kind);
void print_task(FILE *out, const struct task *task);
int name_length(const char *symbol);
const char *symbol_name(const struct image *image, __u64 addr);

/* quote.c */

void quote_statement(struct printer *printer, const struct line *line);
void quote_term(struct printer *printer, const struct line *line);
void quote_line(struct printer *printer, const struct line *line, const char *doubt);

/* branches.c */

char *describe_place(const struct printer *printer, __u64 key, bool exact, const char *caller);
__u64 key_of(const struct snapshot_chunk *snapshot, __u64 addr);
void print_branches(struct printer *printer, const struct snapshot_chunk *snapshot,
		    const struct branch_list *list, const struct listing *listing);
void print_notes(struct printer *printer, const struct branch_list *list);
void print_sighting(struct printer *printer, const struct sighting *sighting);

/* facts.c */

const char *via_name(enum via via);
const char *capability_name(int number);
const char *value_in(const char *argument);
bool is_argument(const char *fact);
const char *main_argument(struct facts facts);
void print_others(struct printer *printer, const struct failure *failure);
char *describe_call(const struct failure *failure, bool briefly);
const char *component_of(const struct failure *failure);
const char *profile_of(const struct failure *failure);
const char *chain_of(const struct failure *failure);
void print_circumstances(struct printer *printer, const struct failure *failure);
void print_user_stack(struct printer *printer, struct facts facts);
void print_release(struct printer *printer);

/* failure.c */

void print_verdict(struct printer *printer, const struct failure *failure);
void print_failure(struct printer *printer, const struct failure *failure, bool briefly);

/* json.c */

void json_failure(struct printer *printer, const struct failure *failure);
void json_sighting(struct printer *printer, const struct sighting *sighting);

/* report.c */

/**
 * struct report - one failure of each kind
 * @printer: for them
 * @narrowed: the user has asked for these, so all are printed in full
 * @explained: one of them has ended a process of the command
 * @unexplained: the command has failed, and none of them accounts for that
 * @kinds: they, in a list
 * @nr: how many they are
 * @tree: they, to be searched
 * @recent: the last failures, by their numbers, in case a clue names one
 * @seen: how many have come
 */
struct report {
	struct printer *printer;
	bool narrowed, explained, unexplained;
	struct kind **kinds;
	int nr;
	void *tree;
	struct instance *recent;
	unsigned long seen;
};

int compare_verdicts(const struct verdict *a, const struct verdict *b);
int compare_calls(const struct failure *a, const struct failure *b);
bool is_harmless(const struct failure *failure);
void report_failure(struct report *report, const struct failure *failure);
void report_clue(struct report *report, __u32 number, enum clue clue);
bool report_pending(struct report *report, bool all);
void report_repeats(struct report *report);

#endif /* BRANCHSNAP_OUTPUT_H */
