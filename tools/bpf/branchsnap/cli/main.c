// SPDX-License-Identifier: GPL-2.0
/*
 * branchsnap: from a bare errno to the line that returned it.
 *
 * This file starts the tracing and the command, and hands out the records as they
 * come.  branchsnap.h has an overview of the other files.
 */
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "branchsnap.h"
#include "branchsnap.skel.h"

#define STOP		(-ECANCELED)
#define YIELD		(-EAGAIN)
/* Look for signals after this many records, however fast they come. */
#define BATCH		64

static unsigned long records, received;
static bool held;
/* Why the record of a signal has no branches, or NULL. */
static const char *no_user_branches;
static int output_error;
static struct rlimit command_files;

static int flush_output(void)
{
	if (fflush(stdout))
		output_error = errno;

	return output_error;
}

static int on_record(void *ctx, void *data, size_t size)
{
	const struct record *record = data;
	struct path path;

	if (record->head.type == RECORD_LOG) {
		records += take_page(data);
	} else {
		/* JSON keeps the order.  In text, a crash comes before the harmless failures. */
		if (options.json)
			report_pending();

		update_kallsyms();
		update_mappings();
		if (record->head.type == RECORD_CALL)
			path_of_call(&path, record, held);
		else
			path_of_signal(&path, record, no_user_branches);
		print_record(&record->head, &path);
		records++;
	}

	if (flush_output() || (options.count && records == options.count))
		return STOP;

	return ++received % BATCH ? 0 : YIELD;
}

/* Trace @pid, or everybody if that is 0.  For system calls, also turn the recorder on. */
static void follow(pid_t pid, enum mark mark)
{
	if (pid)
		mark_process(pid, mark);
	if (options.explain && !no_user_branches)
		record_process(pid, bpf_program__fd(skel->progs.on_page_fault));
}

/* The child waits on a pipe until it is marked, so that none of the command goes untraced. */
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
		setrlimit(RLIMIT_NOFILE, &command_files);
		execvp(options.command[0], options.command);
		err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s",
		    options.command[0]);
	}

	follow(pid, MARK_BEFORE_EXEC);
	if (write(gate[1], "", 1) != 1)
		die_errno("cannot start %s", options.command[0]);

	close(gate[0]);
	close(gate[1]);
	return pid;
}

/* Take records until there are enough, @pid is gone, or somebody says stop. */
static void take_records(struct ring_buffer *ring, int signal_fd, int mappings_fd, pid_t pid)
{
	enum { RING, SIGNAL, PROCESS, OUTPUT, MAPPINGS };
	struct pollfd fds[] = {
		[RING]		= { .fd = ring_buffer__epoll_fd(ring), .events = POLLIN },
		[SIGNAL]	= { .fd = signal_fd, .events = POLLIN },
		[PROCESS]	= { .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN },
		[OUTPUT]	= { .fd = STDOUT_FILENO },
		[MAPPINGS]	= { .fd = mappings_fd, .events = POLLIN },
	};
	struct signalfd_siginfo signal;
	bool stopped = false;
	int ret = 0;

	/* After tracing has stopped, take the records that are still in the ring buffer. */
	while (ret != STOP && (!stopped || ret == YIELD)) {
		poll(fds, sizeof(fds) / sizeof(struct pollfd), ret == YIELD ? 0 : report_timeout());

		if (fds[OUTPUT].revents) {
			output_error = EPIPE;
			return;
		}

		if (fds[SIGNAL].revents && read(signal_fd, &signal, sizeof(signal)) > 0) {
			if (stopped)
				break;
			/* Pass the signal on, unless a terminal has sent it to the command too. */
			if (options.command && signal.ssi_code != SI_KERNEL)
				kill(pid, signal.ssi_signo);
		}

		stopped |= fds[SIGNAL].revents || fds[PROCESS].revents;
		if (stopped)
			stop_programs();
		if (fds[MAPPINGS].revents)
			update_mappings();

		ret = ring_buffer__consume(ring);
		if (!stopped && !report_timeout()) {
			report_pending();
			ret = flush_output() ? STOP : ret;
		}
	}

	if (ret == YIELD)
		warnx("interrupted again: the remaining records are dropped");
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

/* Return: the ring buffer. */
static struct ring_buffer *start_tracing(void)
{
	const char *no_lines = NULL;
	struct ring_buffer *ring;
	bool user = false;

	/* We need a descriptor for each CPU's or thread's event, and for each function's link. */
	getrlimit(RLIMIT_NOFILE, &command_files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit) { command_files.rlim_max, command_files.rlim_max });

	held = kernel_has_holds();
	if (options.trigger != ON_TRACEPOINT)
		load_functions();
	choose_mode(names_syscalls());

	if (options.explain) {
		no_lines = try_recorder(held, &user);
		no_user_branches = user ? NULL : no_lines;
	} else {
		start_recorder();
		if (!held)
			warnx("this kernel cannot hold the recorder, so paths are shorter");
	}

	ring = must(ring_buffer__new(load_programs(held, !no_lines, user), on_record, NULL, NULL));
	mark_process(getpid(), MARK_IGNORE);
	if (!options.command)
		follow(options.pid, MARK_FOLLOW);

	if (options.explain) {
		load_kallsyms();
		attach_syscalls(no_lines);
		outdate_kallsyms();
	} else {
		attach_probes();
		load_kallsyms();	/* after attaching, to get our trampolines too */
	}

	start_programs();
	return ring;
}

static void say_nothing_happened(void)
{
	if (options.explain)
		warnx("no %ssystem call failed",
		      options.nr_patterns || options.wanted ? "such " : "");
	else if (options.trigger == ON_RETURN && options.wanted != WANT_ALL)
		warnx("no such call failed: --all shows the others");
	else
		warnx("nothing was called");
}

int main(int argc, char **argv)
{
	sigset_t signals, old_signals;
	int mappings_fd = -1, status = 0;
	struct ring_buffer *ring;
	pid_t command = 0;

	parse_options(argc, argv);
	ring = start_tracing();
	if (options.filter & PERF_SAMPLE_BRANCH_USER)
		mappings_fd = watch_mappings();

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, &old_signals);

	if (options.command)
		command = start_command(&old_signals);
	else
		warnx("tracing; press Ctrl-C to stop");

	take_records(ring, signalfd(-1, &signals, SFD_CLOEXEC), mappings_fd,
		     command ?: options.pid);
	stop_programs();
	detach_syscalls();
	detach_probes();

	if (!output_error) {
		report_repeats();
		flush_output();
	}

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
	if (!records && !output_error && !dropped_records())
		say_nothing_happened();

	return status;
}
