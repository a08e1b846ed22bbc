// SPDX-License-Identifier: GPL-2.0
/*
 * A live run: start the capture and the command, and pass the chunks to the explainer.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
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
/* A command's failures that it has not complained of wait this long for its end. */
#define SILENT_MS	30000
/*
 * Without all branches, they are explained after PROMPT_MS, so that a repeat finds its forks
 * watched.  Only the printing waits.  A command's harmless failures get probes after HARMLESS_MS.
 */
#define PROMPT_MS	200
#define HARMLESS_MS	1000
/* How often to see whether that much is waiting. */
#define LOOK_MS		250
/* Records that do not wait are flushed after this many chunks, however fast they come. */
#define BATCH		64
/* Signals within this time count as one. */
#define ECHO_MS		500

enum outcome { MORE, RUN_ENDED, COMPLETE, NO_OUTPUT, ABANDONED, BROKEN };

/**
 * struct session - the state of a live run
 * @explainer: takes its chunks
 * @paced: answers wait for others
 * @prompt: but failures are explained soon
 * @began_ms: when the tracing began
 * @held_ms: since when answers have been waiting to be printed, or 0
 * @all_ms: when all answers were last printed
 * @news_ms: when the last failure came that was no repeat
 * @watched: the forks that the first run has kprobes on
 * @tried: those that later runs have
 * @input: as the first run has found it
 */
struct session {
	struct explainer *explainer;
	bool paced, prompt;
	long began_ms, held_ms, all_ms, news_ms;
	struct forks watched, tried;
	struct input input;
};

static struct command command;
static atomic_int interruptions;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void let_signals_kill(void)
{
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}

/* The first signal stops the tracing, the second the explaining, and the third the tool. */
static void on_signal(int number, siginfo_t *info, void *context)
{
	pid_t running = command.running;
	int saved = errno;
	static long last;

	/* timeout(1) sends one to the tool and one to its group.  That is not a second signal. */
	if (!interruptions || now_ms() - last > ECHO_MS) {
		last = now_ms();
		interruptions++;
	}

	/* Pass the signal on, unless a terminal has sent it to the command too. */
	if (running && info->si_code != SI_KERNEL)
		kill(running, number);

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
static int patience(const struct session *session, const struct backlog *backlog)
{
	long left = session->prompt ? PROMPT_MS - backlog->waited_ms :
		    MIN(QUIET_MS - backlog->quiet_ms, MAX_WAIT_MS - backlog->waited_ms);

	if (!backlog->nr)
		return -1;
	if (!session->paced || backlog->ended || backlog->bytes > MAX_WAITING || left < 0)
		return 0;

	return MIN(left, LOOK_MS);
}

/* Pass up to @nr chunks to the explainer. */
static enum outcome feed(struct session *session, size_t nr)
{
	struct chunk *chunk;

	session->held_ms = session->held_ms ?: now_ms();
	while (nr-- && (chunk = capture_next())) {
		enum chunk_type type = chunk->type;
		bool news = type != CHUNK_FAILURE ? type != CHUNK_CLUE && type != CHUNK_STACK :
			    ((struct failure_chunk *)chunk->data)->state == LOG_WHOLE;

		if (explain_chunk(session->explainer, chunk) != READ_OK) {
			warnx("internal error: the capture has a bad chunk of type %d", type);
			return BROKEN;
		}
		if (type == CHUNK_END || type == CHUNK_RUN)
			return type == CHUNK_END ? COMPLETE : RUN_ENDED;
		if (interruptions > 1) {
			warnx("interrupted again: the remaining records are dropped");
			return ABANDONED;
		}
		if (news)
			session->news_ms = now_ms();
	}

	return MORE;
}

static struct fork_site site_of(const struct image *image, __u64 addr, bool breakpoint)
{
	const struct symbol *symbol = symbol_at(image, addr);

	return (struct fork_site) {
		real_address(image, addr), object_number(addr),
		symbol->code + (addr - symbol->addr), symbol->end - addr, breakpoint
	};
}

/* Watch the forks of both lists, and no others.  Return: how many there are. */
static int watch(const struct session *session)
{
	const struct image *image = explainer_image(session->explainer);
	static struct fork_site sites[MAX_WATCHED + MAX_BREAKPOINTS];
	struct forks all = session->tried;
	int nr = 0;

	for (int i = 0; i < session->watched.nr; i++)
		add_fork_to(&all, session->watched.addrs[i], MAX_WATCHED);
	if (!all.breakpoints.nr)
		all.breakpoints = session->watched.breakpoints;

	for (int i = 0; i < all.nr; i++)
		sites[nr++] = site_of(image, all.addrs[i], false);
	for (int i = 0; i < all.breakpoints.nr; i++)
		sites[nr++] = site_of(image, all.breakpoints.addrs[i], true);

	return capture_watch(sites, nr);
}

/* Watch what is in doubt, and print the answers that are due.  Return: false if that fails. */
static bool catch_up(struct session *session)
{
	long now = now_ms();
	bool all = !command.nr || now - session->all_ms >= SILENT_MS;

	if (command.started < 2 && !capture_backlog().ended) {
		explainer_forks(session->explainer,
				!command.nr || now - session->began_ms > HARMLESS_MS,
				&session->watched);
		watch(session);
	}

	if (session->paced && session->prompt && now - session->news_ms < QUIET_MS &&
	    now - session->held_ms < MAX_WAIT_MS)
		return true;

	if (all) {
		session->held_ms = 0;
		session->all_ms = now;
	}
	return explainer_flush(session->explainer, all);
}

/* Return: false if there is no further run. */
static bool run_again(struct session *session)
{
	sigset_t all, old;
	bool started;

	end_of_run(&command);
	if (interruptions || !explainer_wants_run(session->explainer, &session->tried))
		return false;

	if (!restore_input(&session->input)) {
		warnx("not running the command again, as it may have used up its input: %s",
		      "give it a file, or put the whole pipeline into sh -c");
		return false;
	}

	if (!watch(session))
		return false;

	/* A signal either keeps the run from starting, or is passed on to it. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	if (!interruptions) {
		warnx("running the command again, to settle an answer");
		capture_again();
	}
	started = !interruptions && start_run(&command);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return started;
}

static enum outcome explain_capture(const struct options *options, struct session *session)
{
	enum { CHUNKS, OUTPUT };
	struct pollfd fds[] = {
		[CHUNKS] = { .fd = capture_fd(), .events = POLLIN },
		/* Notice a closed pipe even if there is nothing to print. */
		[OUTPUT] = { .fd = options->write ? -1 : STDOUT_FILENO },
	};

	for (;;) {
		struct backlog backlog = capture_backlog();
		int timeout = patience(session, &backlog);
		enum outcome outcome = MORE;

		if (!timeout)
			outcome = feed(session, session->paced ? backlog.nr : BATCH);
		else if (poll(fds, ARRAY_SIZE(fds),
			      timeout < 0 && session->held_ms ? LOOK_MS : timeout) > 0 &&
			 fds[OUTPUT].revents)
			outcome = NO_OUTPUT;

		if (outcome == RUN_ENDED && !run_again(session))
			capture_stop();
		if (outcome != MORE && outcome != RUN_ENDED)
			return outcome;
		if (outcome == MORE && session->held_ms && !catch_up(session))
			return NO_OUTPUT;
	}
}

int run_live(const struct options *options)
{
	struct request request = {
		.argv		= options->argv,
		.names		= options->patterns,
		.nr_names	= options->nr_patterns,
		.pids		= options->pids,
		.nr_pids	= options->nr_pids,
		.cgroup		= options->cgroup,
		.user_stacks	= options->user_stack,
		.again		= options->again,
		.mode		= options->mode,
		.wanted		= options->wanted,
		.count		= options->count,
		.filter		= options->filter,
	};
	static struct session session;
	enum outcome outcome;
	enum yield yield;
	bool written;
	int status;

	if (options->command) {
		fork_command(&command, options->command, options->again ? MAX_RUNS : 1);
		request.pids = command.pids;
		request.nr_pids = command.nr;
		request.command = *options->command;
	}

	yield = capture_start(&request);
	if (options->output)
		redirect_output(options->output);
	session.paced = yield != YIELD_SNAPSHOTS && (command.nr || !options->json);
	session.prompt = yield == YIELD_CALLS;
	session.began_ms = now_ms();
	session.all_ms = session.began_ms;
	session.explainer = explainer_new(options);
	catch_signals();
	if (options->again)
		note_input(&session.input);

	if (!command.nr)
		warnx("tracing; press Ctrl-C to stop");
	else if (!start_run(&command))
		die_errno("cannot start %s", request.command);

	outcome = explain_capture(options, &session);
	capture_stop();
	capture_watch(NULL, 0);
	dismiss_command(&command);
	written = explainer_finish(session.explainer);

	let_signals_kill();
	status = command.nr ? end_of_run(&command) : written ? 0 : EXIT_TOOL;
	return outcome == BROKEN ? EXIT_TOOL : status;
}
