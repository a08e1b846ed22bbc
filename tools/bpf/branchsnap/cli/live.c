// SPDX-License-Identifier: GPL-2.0
/*
 * A live run: start the capture and the command, and pass the chunks to the explainer.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "capture/capture.h"
#include "cli/cli.h"

/*
 * Explaining is slow while every function has a probe, and the answers are ranked better if
 * they come together.  So failures wait for QUIET_MS without a new kind, or for MAX_WAIT_MS.
 */
#define QUIET_MS	2000
#define MAX_WAIT_MS	10000
#define MAX_WAITING	(16 << 20)
/* How often to see whether that much is waiting. */
#define LOOK_MS		250
/* Records that do not wait are flushed after this many chunks, however fast they come. */
#define BATCH		64
/* Signals within this time count as one. */
#define ECHO_MS		500

enum outcome { MORE, COMPLETE, NO_OUTPUT, ABANDONED, BROKEN };

static pid_t command;
static atomic_int interruptions;

/*
 * The child waits on a pipe until it is traced, and ends if the tool does before that.  It is
 * forked first, so that it inherits none of the tool's limits and signal handlers.
 *
 * Return: the pipe.
 */
static int fork_command(char **argv)
{
	int gate[2];
	char go;

	command = pipe2(gate, O_CLOEXEC) ? -1 : fork();
	if (command < 0)
		die_errno("cannot start %s", *argv);

	if (command) {
		close(gate[0]);
		return gate[1];
	}

	close(gate[1]);
	if (read(gate[0], &go, 1) != 1)
		_exit(EXIT_TOOL);

	execvp(*argv, argv);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", *argv);
}

static int wait_for_command(const char *name)
{
	int status;

	if (waitpid(command, &status, 0) < 0)
		die_errno("cannot wait for %s", name);

	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void let_signals_kill(void)
{
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}

/* The first signal stops the tracing, the second the explaining, and the third the tool. */
static void on_signal(int number, siginfo_t *info, void *context)
{
	static struct timespec last;
	struct timespec now;
	int saved = errno;

	/* timeout(1) sends one to the tool and one to its group.  That is not a second signal. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!interruptions ||
	    (now.tv_sec - last.tv_sec) * 1000 + (now.tv_nsec - last.tv_nsec) / 1000000 > ECHO_MS) {
		last = now;
		interruptions++;
	}

	/* Pass the signal on, unless a terminal has sent it to the command too. */
	if (command && info->si_code != SI_KERNEL)
		kill(command, number);

	capture_stop();
	if (interruptions > 1)
		let_signals_kill();
	errno = saved;
}

static void catch_signals(void)
{
	struct sigaction action = {
		.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART
	};

	sigfillset(&action.sa_mask);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);

	/* A write that fails must not end us while the command runs. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* Return: the milliseconds for which @backlog can wait, or -1 if it is empty. */
static int patience(const struct backlog *backlog, bool paced)
{
	long left = MIN(QUIET_MS - backlog->quiet_ms, MAX_WAIT_MS - backlog->waited_ms);

	if (!backlog->nr)
		return -1;
	if (!paced || backlog->ended || backlog->bytes > MAX_WAITING || left < 0)
		return 0;

	return MIN(left, LOOK_MS);
}

/* Pass up to @nr chunks to @explainer, and have it print their answers. */
static enum outcome feed(struct explainer *explainer, size_t nr)
{
	struct chunk *chunk;

	while (nr-- && (chunk = capture_next())) {
		enum chunk_type type = chunk->type;

		if (explain_chunk(explainer, chunk) != READ_OK) {
			warnx("internal error: the capture has a bad chunk of type %d", type);
			return BROKEN;
		}
		if (type == CHUNK_END)
			return COMPLETE;
		if (interruptions > 1) {
			warnx("interrupted again: the remaining records are dropped");
			return ABANDONED;
		}
	}

	return explainer_flush(explainer) ? MORE : NO_OUTPUT;
}

static enum outcome explain_capture(const struct options *options, struct explainer *explainer,
				    bool paced)
{
	enum { CHUNKS, OUTPUT };
	struct pollfd fds[] = {
		[CHUNKS] = { .fd = capture_fd(), .events = POLLIN },
		/* Notice a closed pipe even if there is nothing to print. */
		[OUTPUT] = { .fd = options->write ? -1 : STDOUT_FILENO },
	};
	enum outcome outcome = MORE;

	while (outcome == MORE) {
		struct backlog backlog = capture_backlog();
		int timeout = patience(&backlog, paced);

		if (!timeout)
			outcome = feed(explainer, paced ? backlog.nr : BATCH);
		else if (poll(fds, ARRAY_SIZE(fds), timeout) > 0 && fds[OUTPUT].revents)
			outcome = NO_OUTPUT;
	}

	return outcome;
}

int run_live(const struct options *options)
{
	int gate = options->command ? fork_command(options->command) : -1, status;
	const struct request request = {
		.argv		= options->argv,
		.names		= options->patterns,
		.nr_names	= options->nr_patterns,
		.pids		= command ? &command : options->pids,
		.nr_pids	= command ? 1 : options->nr_pids,
		.command	= command ? *options->command : NULL,
		.mode		= options->mode,
		.wanted		= options->wanted,
		.count		= options->count,
		.filter		= options->filter,
	};
	struct explainer *explainer;
	enum outcome outcome;
	bool paced, written;

	/* If our parent ignores SIGCHLD, the kernel would throw the command's status away. */
	signal(SIGCHLD, SIG_DFL);

	paced = capture_start(&request) == MODE_SYSCALLS && (command || !options->json);
	explainer = explainer_new(options);
	catch_signals();

	if (!command)
		warnx("tracing; press Ctrl-C to stop");
	else if (write(gate, "", 1) != 1 || close(gate))
		die_errno("cannot start %s", request.command);

	outcome = explain_capture(options, explainer, paced);
	capture_stop();
	written = explainer_finish(explainer);

	let_signals_kill();
	status = command ? wait_for_command(request.command) : written ? 0 : EXIT_TOOL;
	return outcome == BROKEN ? EXIT_TOOL : status;
}
