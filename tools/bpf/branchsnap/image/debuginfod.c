// SPDX-License-Identifier: GPL-2.0
/*
 * Asking debuginfod for a file.  A static binary cannot load its library, so this runs its client.
 */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "image/files.h"

/* After a failure that has taken this many seconds, the server is not asked again. */
#define PATIENCE	5

/* Return: the first line that @argv prints, or NULL. */
static char *output_of(char *const *argv)
{
	posix_spawn_file_actions_t actions;
	char *line = NULL;
	int ends[2], error;
	size_t size;
	FILE *file;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	error = posix_spawnp(&pid, *argv, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);

	file = must(fdopen(ends[0], "r"));
	if (getline(&line, &size, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
	} else {
		free(line);
		line = NULL;
	}

	fclose(file);
	if (!error)
		waitpid(pid, NULL, 0);
	return line;
}

/* Return: the path of a copy of @object's @source, or with NULL of its debug info.  free() it. */
char *ask_debuginfod(const struct object_chunk *object, const char *source)
{
	char id[2 * sizeof(object->id) + 1], *path;
	time_t began = time(NULL);
	static bool unreachable;

	if (!*(getenv("DEBUGINFOD_URLS") ?: "") || unreachable || !object->id_size ||
	    (source && *source != '/'))
		return NULL;

	for (__u32 i = 0; i < object->id_size; i++)
		sprintf(id + 2 * i, "%02x", object->id[i]);

	path = output_of((char *[]) {
		"debuginfod-find", source ? "source" : "debuginfo", id, (char *)source, NULL
	});
	unreachable = !path && time(NULL) - began >= PATIENCE;
	return path;
}
