// SPDX-License-Identifier: GPL-2.0
/*
 * The files of --write and --output.  All that takes a struct copy takes NULL for no file.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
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

/* Return: @path, which is no regular file, if it is a stream that only we can have chosen. */
static int open_stream(const char *path, const struct stat *seen)
{
	struct stat status;
	int fd;

	if (S_ISLNK(seen->st_mode))
		die("cannot write %s, which is a symbolic link: give the file's own name", path);
	if (!S_ISCHR(seen->st_mode) && (!S_ISFIFO(seen->st_mode) || seen->st_uid != geteuid()))
		die("cannot write %s: give a file, a character device or a pipe of your own", path);

	fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
	if (fd >= 0 && (fstat(fd, &status) || status.st_ino != seen->st_ino ||
			status.st_uid != seen->st_uid))
		die("cannot write %s, which has just been replaced: give another name", path);

	return fd;
}

/*
 * A capture has the names of tasks and the command line, so it is for its owner alone.  An old
 * file is replaced, not reused: somebody else may own it or have it open.  And root must not be
 * led through a link, except to a descriptor that the shell has passed.
 */
static int open_copy(const char *path)
{
	struct stat status;

	if (!fnmatch("/dev/fd/*", path, FNM_PATHNAME))
		return open(path, O_WRONLY | O_CLOEXEC);
	if (!lstat(path, &status) && !S_ISREG(status.st_mode))
		return open_stream(path, &status);

	unlink(path);
	return open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
}

/* The command has been forked by now, and keeps the old stdout. */
void redirect_output(const char *path)
{
	int fd = !strcmp(path, "/dev/stderr") ? dup(STDERR_FILENO) :
		 !strcmp(path, "/dev/stdout") ? dup(STDOUT_FILENO) : open_copy(path);

	if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
		die_errno("cannot write %s", path);
	if (fd != STDOUT_FILENO)
		close(fd);
}

struct copy *copy_create(const char *path)
{
	struct copy *copy = must(calloc(1, sizeof(*copy)));
	int fd = open_copy(path);

	copy->path = path;
	copy->file = fd < 0 ? NULL : fdopen(fd, "w");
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
