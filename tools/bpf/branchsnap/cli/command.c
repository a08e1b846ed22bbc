// SPDX-License-Identifier: GPL-2.0
/*
 * The processes that run the user's command.  Each waits on a pipe until it is traced, and ends
 * if the tool does before that.  They are forked first, so that they inherit none of the tool's
 * limits and signal handlers.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

static void run_when_told(struct command *command, int gate)
{
	char go;

	for (int i = 0; i <= command->nr; i++)
		close(command->gates[i]);
	if (read(gate, &go, 1) != 1)
		_exit(EXIT_TOOL);

	execvp(*command->argv, command->argv);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", *command->argv);
}

void fork_command(struct command *command, char **argv, int runs)
{
	*command = (struct command) { .argv = argv };

	for (int gate[2]; command->nr < runs; command->nr++) {
		pid_t pid = pipe2(gate, O_CLOEXEC) ? -1 : fork();

		if (pid < 0)
			die_errno("cannot start %s", *argv);

		command->pids[command->nr] = pid;
		command->gates[command->nr] = gate[1];
		if (!pid)
			run_when_told(command, gate[0]);
		close(gate[0]);
	}

	/* If our parent ignores SIGCHLD, the kernel would throw the command's status away. */
	signal(SIGCHLD, SIG_DFL);
}

/* Return: false if its process has gone. */
bool start_run(struct command *command)
{
	int run = command->started++;
	bool told;

	command->running = command->pids[run];
	told = write(command->gates[run], "", 1) == 1;
	close(command->gates[run]);
	return told;
}

/* Wait for the present run, if there is one.  Return: the exit status of the first. */
int end_of_run(struct command *command)
{
	pid_t pid = command->running;
	int status;

	if (pid && waitpid(pid, &status, 0) < 0)
		die_errno("cannot wait for %s", *command->argv);

	command->running = 0;
	if (pid && pid == *command->pids)
		command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return command->status;
}

/* Let the processes go that have not been needed. */
void dismiss_command(struct command *command)
{
	for (; command->started < command->nr; command->started++) {
		close(command->gates[command->started]);
		waitpid(command->pids[command->started], NULL, 0);
	}
}
