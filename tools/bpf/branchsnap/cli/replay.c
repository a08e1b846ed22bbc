// SPDX-License-Identifier: GPL-2.0
/*
 * Explaining a capture from a file.
 */
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>

#include "cli/cli.h"

#define MAX_NAME	512

static bool is_named(const char *pattern, enum mode mode, const char *object, const char *name)
{
	const char *colon = strchr(pattern, ':');

	if (colon && object && mode != MODE_TRACEPOINT &&
	    fnmatch(strndupa(pattern, (colon - pattern) % MAX_NAME), object, 0))
		return false;

	pattern = colon ? colon + 1 : pattern;
	if (mode == MODE_SYSCALLS)
		return syscall_is_called(name, pattern);

	return !fnmatch(pattern, name, 0) ||
	       !fnmatch(pattern, strndupa(name, strcspn(name, ".") % MAX_NAME), 0);
}

/* Do the user's names and --errno allow this record?  A live run has recorded no others. */
bool is_selected(const struct options *options, enum mode mode, const char *object,
		 const char *name, __s64 result)
{
	bool named = !options->nr_patterns;

	for (int i = 0; i < options->nr_patterns; i++)
		named |= is_named(options->patterns[i], mode, object, name);

	if (mode == MODE_SYSCALLS && options->wanted == EINTR &&
	    (result == -ERESTARTSYS || result == -ERESTARTNOHAND ||
	     result == -ERESTART_RESTARTBLOCK))
		return named;

	return named && (!options->wanted ||
			 result == (options->wanted == WANT_ZERO ? 0 : -options->wanted));
}

static void complain(const char *path, enum read_status status, int error, long at)
{
	if (status == READ_FAILED)
		warnx("cannot read %s: %s", path, strerror(error));
	else if (status == READ_FOREIGN)
		warnx("%s is not a capture: --write makes one", path);
	else if (status == READ_BYTE_ORDER)
		warnx("%s is from a machine of the other byte order: read it on one of those",
		      path);
	else if (status == READ_LATER)
		warnx("%s is from a later version: read it with a newer branchsnap", path);
	else if (status == READ_OVERSIZED)
		warnx("%s is too large at byte %ld: a capture has chunks of up to %d MB, and %s",
		      path, at, MAX_CHUNK >> 20, "up to 1 GB of code and debug info");
	else if (status == READ_DAMAGED)
		warnx("%s is damaged at byte %ld: copy it or record it again", path, at);
	else
		warnx("%s is cut short after byte %ld: later records are missing", path, at);
}

int run_replay(const struct options *options)
{
	FILE *file = fopen(options->read, "re");
	struct explainer *explainer;
	enum read_status status;
	long at = sizeof(struct file_head);
	bool ended = false, written;
	struct chunk *chunk;
	int error;

	if (!file)
		die_errno("cannot read %s", options->read);

	signal(SIGPIPE, SIG_IGN);
	if (options->output)
		redirect_output(options->output);
	explainer = explainer_new(options);
	status = read_file_head(file);
	at = status ? 0 : at;

	while (!status && !ended && !ferror(stdout) && !(status = read_chunk(file, &chunk))) {
		size_t size = sizeof(struct chunk_head) + chunk->size;

		ended = chunk->type == CHUNK_END;
		status = explain_chunk(explainer, chunk);
		at += status ? 0 : size;
	}

	error = errno;
	if (!status && ended && fgetc(file) != EOF)
		status = READ_DAMAGED;

	fclose(file);
	written = explainer_finish(explainer);
	if (status)
		complain(options->read, status, error, at);

	return written && (!status || status == READ_CUT) ? 0 : EXIT_TOOL;
}
