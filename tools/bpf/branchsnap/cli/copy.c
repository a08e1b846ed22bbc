// SPDX-License-Identifier: GPL-2.0
/*
 * The file of --write.  All of these take NULL for no file.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

struct copy {
	const char *path;
	FILE *file;
	int error;
};

static void check(struct copy *copy, bool written)
{
	if (!written && !copy->error)
		copy->error = errno ?: EIO;
}

/*
 * A capture has the names of tasks and the command line, so it is for its owner alone.  An old
 * file is replaced, not reused: somebody else may own it or have it open.  And root must not be
 * led through a link.  A device or a pipe is written as it is.
 */
struct copy *copy_create(const char *path)
{
	struct copy *copy = must(calloc(1, sizeof(*copy)));
	int flags = O_CREAT | O_EXCL;
	struct stat status;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		flags = 0;
	else if (!lstat(path, &status) && S_ISLNK(status.st_mode))
		die("cannot write %s, which is a symbolic link: give the file's own name", path);
	else
		unlink(path);

	copy->path = path;
	copy->file = fdopen(open(path, O_WRONLY | O_CLOEXEC | flags, 0600), "w");
	if (!copy->file)
		die_errno("cannot write %s", path);

	check(copy, write_file_head(copy->file));
	return copy;
}

void copy_chunk(struct copy *copy, const struct chunk *chunk)
{
	if (copy && !copy->error)
		check(copy, write_chunk(copy->file, chunk));
}

/* Return: true if the file can take more. */
bool copy_flush(struct copy *copy)
{
	if (copy)
		check(copy, !fflush(copy->file));

	return copy && !copy->error;
}

/* Return: false, after a message, if a write has failed. */
bool copy_close(struct copy *copy)
{
	int error;

	if (!copy)
		return true;

	check(copy, !fclose(copy->file));
	error = copy->error;
	if (error)
		warnx("%s is cut short, as a write has failed: %s", copy->path, strerror(error));

	free(copy);
	return !error;
}
