// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: grade [-s PERCENT] [-r PERCENT] [-t] [-m] NAME BATCH...
 *
 * Compares each BATCH/NAME.json with BATCH/labels.  An answer is SURE if it names exactly one
 * line, and RIGHT if the label is among its lines.  None may be sure and wrong.
 *
 *	-s	require that rate of sure answers too
 *	-r	and that of right ones
 *	-t	print a table by compiler, instruction set and shape
 *	-m	print every miss, and not only those that are sure and wrong
 */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "grade.h"
#include "tests/label.h"

/* Worst first. */
enum outcome { SURE_WRONG, UNSURE_WRONG, NO_LINE, UNSURE_RIGHT, SURE_RIGHT, NR_OUTCOMES };

static const char *const outcome_names[] = { "WRONG", "missed", "no-line", "hedged" };

enum group { ALL, TARGET, LEVEL, RING, SHAPE };

struct row {
	enum group group;
	char *name;
	int cases, outcomes[NR_OUTCOMES], last_case;
};

static struct row *rows;
static int nr_rows, nr_cases, nr_functions, because_wanted, because_given;

static struct {
	FILE *file;
	char *text;
	size_t size;
} misses[SURE_RIGHT];

static void count(enum group group, const char *name, enum outcome outcome)
{
	struct row *row = rows;

	while (row < rows + nr_rows && strcmp(row->name, name))
		row++;

	if (row == rows + nr_rows) {
		rows = grow(rows, nr_rows, sizeof(*rows));
		row = &rows[nr_rows++];
		*row = (struct row) { .group = group, .name = must(strdup(name)) };
	}

	/* A case can pass through one shape twice. */
	if (row->last_case == nr_cases)
		return;

	row->last_case = nr_cases;
	row->cases++;
	row->outcomes[outcome]++;
}

static bool names(const struct lines *lines, int line)
{
	for (int i = 0; line && i < lines->nr; i++)
		if (lines->line[i] == line)
			return true;

	return false;
}

static enum outcome judge(const struct label *label, const struct lines *lines)
{
	if (names(lines, label->line) || names(lines, label->also))
		return lines->nr == 1 ? SURE_RIGHT : UNSURE_RIGHT;

	return lines->nr == 1 ? SURE_WRONG : lines->nr ? UNSURE_WRONG : NO_LINE;
}

static void note_miss(enum outcome outcome, const char *batch, const char *config,
		      const struct label *label, const struct lines *lines)
{
	FILE *file = misses[outcome].file;

	fprintf(file, "%s %s (%s) case %d %s %s: label %d", outcome_names[outcome], batch, config,
		label->number, label->syscall, label->shape, label->line);
	if (label->also)
		fprintf(file, " or %d", label->also);

	fprintf(file, ", answered%s", lines->nr ? "" : " nothing");
	for (int i = 0; i < lines->nr; i++)
		fprintf(file, " %s%d", lines->line[i] < 0 ? "elsewhere:" : "", abs(lines->line[i]));
	fprintf(file, ", %s\n", lines->nr == 1 ? "sure" : "not sure");
}

static FILE *open_in(const char *batch, const char *name, const char *suffix)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s%s", batch, name, suffix);
	file = fopen(path, "re");
	if (!file)
		die_errno("%s", path);
	return file;
}

static void grade_batch(const char *batch, const char *name)
{
	FILE *labels = open_in(batch, "labels", ""), *answers = open_in(batch, name, ".json");
	char compiler[16], arch[16], level[16], ring[16], target[32], config[64], *json = NULL;
	FILE *settings = open_in(batch, "config", "");
	struct label label, previous = {};
	size_t size = 0;

	if (fscanf(settings, "%15s %15s %15s %15s", compiler, arch, level, ring) != 4)
		die("%s: cannot read its config", batch);
	snprintf(target, sizeof(target), "%s %s", compiler, arch);
	snprintf(config, sizeof(config), "%s %s %s", target, level, ring);

	for (; read_label(labels, &label); previous = label) {
		struct answer answer;
		enum outcome outcome;

		if (getline(&json, &size, answers) < 0 || !parse_answer(json, &answer) ||
		    answer.tid != label.number || answer.result != -label.error)
			die("%s: case %d has no proper answer in %s.json", batch, label.number,
			    name);

		nr_cases++;
		nr_functions += !!strcmp(label.syscall, previous.syscall);
		because_wanted += !!label.because;
		because_given += names(&answer.because, label.because);

		outcome = judge(&label, &answer.decided_by);
		if (outcome != SURE_RIGHT)
			note_miss(outcome, batch, config, &label, &answer.decided_by);

		count(ALL, "all", outcome);
		count(TARGET, target, outcome);
		count(LEVEL, level, outcome);
		count(RING, ring, outcome);
		for (char *shape = strtok(label.shape, "/"); shape; shape = strtok(NULL, "/"))
			count(SHAPE, shape, outcome);
	}

	if (getline(&json, &size, answers) >= 0)
		die("%s: %s.json has more answers than there are cases", batch, name);

	free(json);
	fclose(settings);
	fclose(answers);
	fclose(labels);
}

static double sure_rate(const struct row *row)
{
	return 100.0 * (row->outcomes[SURE_RIGHT] + row->outcomes[SURE_WRONG]) / row->cases;
}

static double right_rate(const struct row *row)
{
	return 100.0 * (row->outcomes[SURE_RIGHT] + row->outcomes[UNSURE_RIGHT]) / row->cases;
}

static int by_group(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return compare(left->group, right->group) ?: strcmp(left->name, right->name);
}

static void print_table(void)
{
	printf("%-18s %7s %7s %7s %15s\n", "", "cases", "sure", "right", "sure and wrong");
	for (const struct row *row = rows; row < rows + nr_rows; row++)
		printf("%s%-18s %7d %6.1f%% %6.1f%% %15d\n",
		       row > rows && row->group != row[-1].group ? "\n" : "", row->name, row->cases,
		       sure_rate(row), right_rate(row), row->outcomes[SURE_WRONG]);
}

static const char *verdict(bool passed, bool *failed)
{
	*failed |= !passed;
	return passed ? "PASS" : "FAIL";
}

int main(int argc, char **argv)
{
	bool table = false, all_misses = false, failed = false;
	const char *name;
	int option, min_sure = 0, min_right = 0;

	while ((option = getopt(argc, argv, "s:r:tm")) > 0 && option != '?') {
		min_sure = option == 's' ? atoi(optarg) : min_sure;
		min_right = option == 'r' ? atoi(optarg) : min_right;
		table |= option == 't';
		all_misses |= option == 'm';
	}
	if (option == '?' || argc - optind < 2)
		die("usage: grade [-s PERCENT] [-r PERCENT] [-t] [-m] NAME BATCH...");

	for (int i = 0; i < SURE_RIGHT; i++)
		misses[i].file = must(open_memstream(&misses[i].text, &misses[i].size));

	name = argv[optind];
	for (int i = optind + 1; i < argc; i++)
		grade_batch(argv[i], name);
	if (!nr_cases)
		die("there are no cases");

	for (int i = 0; i < SURE_RIGHT; i++) {
		fclose(misses[i].file);
		if (all_misses || i == SURE_WRONG)
			fputs(misses[i].text, stdout);
	}

	qsort(rows, nr_rows, sizeof(*rows), by_group);
	if (table)
		print_table();

	printf("%s %s: none sure and wrong (%d of %d cases in %d functions)\n",
	       verdict(!rows->outcomes[SURE_WRONG], &failed), name, rows->outcomes[SURE_WRONG],
	       nr_cases, nr_functions);
	if (min_sure)
		printf("%s %s: %d%% sure (%.1f%%)\n", verdict(sure_rate(rows) >= min_sure, &failed),
		       name, min_sure, sure_rate(rows));
	if (min_right)
		printf("%s %s: %d%% right within three (%.1f%%)\n",
		       verdict(right_rate(rows) >= min_right, &failed), name, min_right,
		       right_rate(rows));
	if (!min_sure)
		printf("     %s: %.1f%% sure, %.1f%% right within three\n", name, sure_rate(rows),
		       right_rate(rows));
	if (because_wanted)
		printf("     %s: \"because\" has the earlier test of %d of %d last chances\n", name,
		       because_given, because_wanted);

	return failed;
}
