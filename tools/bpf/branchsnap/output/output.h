/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Printing verdicts and snapshots, as text or as JSON.  All that is printed has been decided.
 */
#ifndef BRANCHSNAP_OUTPUT_H
#define BRANCHSNAP_OUTPUT_H

#include "infer/infer.h"

#define COLUMNS		100

/**
 * struct printer - where and how to print
 * @out: the stream
 * @image: for names and lines
 * @mode: the capture's
 * @json: print JSON
 * @branches: in text, print the proof of a verdict too
 * @source: and the source lines on its way
 * @settle: the command that would settle a verdict which has a plan, or NULL
 * @waits: there is no command, so only a repeat of its own can settle one
 * @warned: the user has been told that a source file is missing
 */
struct printer {
	FILE *out;
	const struct image *image;
	enum mode mode;
	bool json, branches, source;
	char *settle;
	bool waits, warned;
};

/* A verdict, with the lines of its proof if those are to be printed. */
struct explanation {
	struct verdict verdict;
	struct listing listing;
};

/*
 * A failed call.  @count includes its repeats, and @order is higher for newer ones.  @note says
 * what another run has shown, or is NULL.  It is @outdone if one like it has a better verdict.
 */
struct failure {
	struct task task;
	char syscall[sizeof(((struct failure_chunk *)0)->syscall)];
	__s64 result;
	unsigned long count, order;
	const struct explanation *explanation;
	const char *note;
	bool outdone;
};

/* A snapshot, with its real @result.  Without a snapshot's mappings, user addresses stay bare. */
struct sighting {
	const struct snapshot_chunk *snapshot;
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

__u64 key_of(const struct snapshot_chunk *snapshot, __u64 addr);
void print_branches(struct printer *printer, const struct snapshot_chunk *snapshot,
		    const struct branch_list *list, const struct listing *listing);
void print_notes(struct printer *printer, const struct branch_list *list);
void print_sighting(struct printer *printer, const struct sighting *sighting);

/* failure.c */

void print_failure(struct printer *printer, const struct failure *failure, bool briefly);

/* json.c */

void json_failure(struct printer *printer, const struct failure *failure);
void json_sighting(struct printer *printer, const struct sighting *sighting);

/* report.c */

/* One failure of each kind.  The first @nr_printed are printed, and count only later repeats. */
struct report {
	struct printer *printer;
	bool narrowed;		/* the user has asked for these, so all are printed in full */
	struct failure **failures;
	int nr, nr_printed;
	void *kinds;
	unsigned long seen;
};

int compare_verdicts(const struct verdict *a, const struct verdict *b);
int compare_calls(const struct failure *a, const struct failure *b);
bool is_harmless(const struct failure *failure);
void report_failure(struct report *report, const struct failure *failure);
void report_pending(struct report *report);
void report_repeats(struct report *report);

#endif /* BRANCHSNAP_OUTPUT_H */
