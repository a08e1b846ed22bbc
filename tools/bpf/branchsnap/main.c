// SPDX-License-Identifier: GPL-2.0
/*
 * branchsnap: from a bare errno to the line that returned it.
 */
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "branchsnap.h"

#define STOP		(-ECANCELED)
#define YIELD		(-EAGAIN)
/* Look for signals after this many records, however fast they come. */
#define BATCH		64

static unsigned long printed;
static bool held;
static int output_error;

static int on_record(void *ctx, void *record, size_t size)
{
	struct path path;

	update_mappings();
	path_of(&path, record, held);
	print_record(record, &path);
	limit_symbols();

	if (fflush(stdout))
		output_error = errno;
	if (output_error || ++printed == options.count)
		return STOP;

	return printed % BATCH ? 0 : YIELD;
}

/* The command waits until we have marked it. */
static pid_t start_command(const sigset_t *signals)
{
	int gate[2];
	pid_t pid;
	char go;

	pid = pipe2(gate, O_CLOEXEC) ? -1 : fork();
	if (pid < 0)
		die_errno("cannot start %s", options.command[0]);

	if (!pid) {
		close(gate[1]);
		if (read(gate[0], &go, 1) != 1)
			_exit(EXIT_TOOL);

		sigprocmask(SIG_SETMASK, signals, NULL);
		execvp(options.command[0], options.command);
		err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s",
		    options.command[0]);
	}

	mark_process(pid, MARK_AFTER_EXEC);
	if (write(gate[1], "", 1) != 1)
		die_errno("cannot start %s", options.command[0]);

	close(gate[0]);
	close(gate[1]);
	return pid;
}

/* Print records until there are enough, @pid is gone, or somebody says stop. */
static void print_records(struct ring_buffer *ring, int signal_fd, pid_t pid, pid_t command)
{
	enum { RING, SIGNAL, PROCESS, OUTPUT };
	struct pollfd fds[] = {
		[RING]		= { .fd = ring_buffer__epoll_fd(ring), .events = POLLIN },
		[SIGNAL]	= { .fd = signal_fd, .events = POLLIN },
		[PROCESS]	= { .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN },
		[OUTPUT]	= { .fd = STDOUT_FILENO },
	};
	struct signalfd_siginfo signal;

	for (;;) {
		int ret;

		poll(fds, sizeof(fds) / sizeof(struct pollfd), -1);

		if (fds[OUTPUT].revents) {
			output_error = EPIPE;
			return;
		}

		if (fds[SIGNAL].revents && read(signal_fd, &signal, sizeof(signal)) > 0) {
			/* A terminal has sent its signal to the command too. */
			if (command && signal.ssi_code != SI_KERNEL)
				kill(command, signal.ssi_signo);
			return;
		}

		ret = ring_buffer__consume(ring);
		if (ret == STOP || (fds[PROCESS].revents && ret != YIELD))
			return;
	}
}

static int wait_for(pid_t command)
{
	int status;

	if (output_error)
		kill(command, SIGTERM);
	if (waitpid(command, &status, 0) < 0)
		die_errno("cannot wait for %s", options.command[0]);
	if (output_error)
		return 0;

	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
	sigset_t signals, old_signals;
	struct ring_buffer *ring;
	pid_t command = 0;
	int status = 0;

	parse_options(argc, argv);

	start_recorder();
	held = kernel_has_holds();
	if (!held)
		warnx("this kernel cannot hold the recorder at a probe, so paths will be shorter");

	ring = must(ring_buffer__new(load_programs(held), on_record, NULL, NULL));
	mark_process(getpid(), MARK_IGNORE);
	if (options.pid)
		mark_process(options.pid, MARK_FOLLOW);
	if (options.filter & PERF_SAMPLE_BRANCH_USER)
		watch_mappings();

	attach_probes();
	load_kallsyms();	/* which now has our trampolines */

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, &old_signals);

	if (options.command)
		command = start_command(&old_signals);
	else
		warnx("tracing; press Ctrl-C to stop");

	print_records(ring, signalfd(-1, &signals, SFD_CLOEXEC), command ?: options.pid, command);
	detach_probes();

	if (dropped_records())
		warnx("%llu records came too fast and were dropped: trace fewer calls",
		      (unsigned long long)dropped_records());

	if (command) {
		/* From here on, Ctrl-C may simply end us. */
		sigdelset(&signals, SIGPIPE);
		sigprocmask(SIG_UNBLOCK, &signals, NULL);
		status = wait_for(command);
	}

	if (output_error && output_error != EPIPE)
		die("cannot write the output: %s", strerror(output_error));
	if (!printed && !output_error)
		warnx(options.errors_only ? "no such call failed: --all shows the others" :
					    "nothing was called");

	return status;
}
