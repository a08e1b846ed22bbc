// SPDX-License-Identifier: GPL-2.0
/*
 * The source lines between two branches.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "branchsnap.h"

/* A longer way between two branches is a gap in the record. */
#define MAX_STRETCH	4096
#define MAX_LINES	64

static FILE *open_source(const struct place *place, const char *file)
{
	const char *directory = place->object ? NULL : options.kernel_dir;
	char path[PATH_MAX];
	static bool warned;
	FILE *source;

	snprintf(path, sizeof(path), "%s/%s",
		 *file == '/' ? "" : directory ?: place->directory ?: ".",
		 file);
	source = fopen(path, "r");
	if (!source && !warned) {
		warned = true;
		fflush(stdout);
		warnx("some source files are missing: give the build directory to --kernel-dir");
	}

	return source;
}

static void print_line(const struct place *place, const struct frame *frame)
{
	FILE *source = open_source(place, frame->file);
	char *text = NULL;
	int line = 0;
	size_t size;

	if (!source)
		return;

	while (line < frame->line && getline(&text, &size, source) > 0)
		line++;

	if (text && line == frame->line) {
		printf("      %s:%d |", basename(frame->file), line);
		for (char *word = strtok(text, "\t\n"); word; word = strtok(NULL, "\t\n")) {
			putchar(' ');
			print_text(word);
		}
		putchar('\n');
	}

	free(text);
	fclose(source);
}

/* The innermost frame outside a header: the line of a condition, not of the helper in it. */
static const struct frame *frame_to_show(const struct place *place)
{
	for (int i = 0; i < place->nr_frames; i++)
		if (i == place->nr_frames - 1 ||
		    strcmp(strrchr(place->frames[i].file, '.') ?: "", ".h"))
			return &place->frames[i];

	return NULL;
}

/* Print each line that the code from @start to @end comes from, once. */
void print_source(pid_t pid, __u64 start, __u64 end)
{
	const struct frame *shown[MAX_LINES];
	int nr = 0, i;

	if (end - start > MAX_STRETCH)
		start = end;

	for (__u64 addr = start; addr <= end && nr < MAX_LINES; addr++) {
		const struct place *place = place_of(pid, addr);
		const struct frame *frame = frame_to_show(place);

		for (i = 0; frame && i < nr; i++)
			if (shown[i]->line == frame->line && !strcmp(shown[i]->file, frame->file))
				break;

		if (frame && i == nr) {
			shown[nr++] = frame;
			print_line(place, frame);
		}
	}
}
