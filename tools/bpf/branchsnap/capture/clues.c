// SPDX-License-Identifier: GPL-2.0
/*
 * Which failure has mattered, by what its program has done next.  This is worked out here because
 * it takes the program's output, which must stay out of the capture.
 *
 * A process's CULPRIT is the failure that would explain a bad exit now.  That is the last one that
 * it has complained of, or else that of the child that it has just lost.  A process without one may
 * still have given up in silence.
 */
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "capture/internal.h"

/* How much progress a program may make as it words its complaint. */
#define NEAR		16
/* A culprit that is a signal, which has a record of its own. */
#define SIGNALLED	(~0U)
/* No error's text is shorter. */
#define MIN_LINE	5
#define MAX_GONE	64

/* It is a @search if the one before it has looked for the same name elsewhere. */
struct recent {
	__u32 number, progress;
	struct task task;
	__s64 result;
	struct facts facts;
	bool is_exec, is_question, search, overcome;
};

/**
 * struct process - a traced process
 * @pid: its ID
 * @culprit: the number of a failure, SIGNALLED, or 0
 * @progress: its progress when it complained of that
 * @inherited: the culprit is that of a child
 * @status: with which that child has ended
 * @heard: the complaint was not thrown away
 * @length: that of @line
 * @line: what it has printed since its last newline
 */
struct process {
	__u32 pid, culprit, progress;
	bool inherited;
	int status;
	bool heard;
	size_t length;
	char line[MAX_TEXT + 1];
};

static struct recent recents[MAX_RECENT];
static __u32 nr_failures;
static void *processes;
/* The errnos that there have been, and for each whether the present line has its text. */
static __u16 errnos[MAX_ERRNO];
static int nr_errnos;
static enum { UNSEEN, SEEN, QUOTED_NOW } quotations[MAX_ERRNO + 1];
/* The last failure with a message from the kernel. */
static __u32 last_worded;

static struct recent *recent_numbered(__u32 number)
{
	return number && recents[number % MAX_RECENT].number == number ?
	       &recents[number % MAX_RECENT] : NULL;
}

/* Move @recent on to the one before it, or from NULL to the newest.  Return: false if none is. */
static bool next_older(struct recent **recent)
{
	*recent = recent_numbered(*recent ? (*recent)->number - 1 : nr_failures);
	return *recent;
}

static int compare_pids(const void *a, const void *b)
{
	return compare(*(const __u32 *)a, *(const __u32 *)b);
}

static struct process *process_with(__u32 pid)
{
	struct process **known = tfind(&pid, &processes, compare_pids), *process;

	if (known)
		return *known;

	process = must(calloc(1, sizeof(*process)));
	process->pid = pid;
	must(tsearch(process, &processes, compare_pids));
	return process;
}

static void queue_clue(enum clue clue, __u32 number)
{
	struct clue_chunk about = { clue, number };

	if (queue_has_room(CHUNK_FAILURE, 0))
		queue_chunk(append(new_chunk(CHUNK_CLUE, 0), &about, sizeof(about)));
}

static const char *path_of(const struct recent *recent)
{
	const char *fact = find_fact(recent->facts, FACT_STRING);

	return fact ? strchr(fact, '=') + 1 : NULL;
}

/* @failure is about to be queued.  @progress is that of its thread. */
void note_failure(const struct failure_chunk *failure, __u32 progress)
{
	struct recent *last = recent_numbered(nr_failures);
	struct recent *recent = &recents[++nr_failures % MAX_RECENT];

	free((char *)recent->facts.text);
	*recent = (struct recent) {
		.number		= nr_failures,
		.progress	= progress,
		.task		= failure->task,
		.result		= failure->result,
		.facts		= copy_facts(facts_of(failure)),
		.is_exec	= !strncmp(failure->syscall, "execve", strlen("execve")),
		.is_question	= is_question(failure->syscall, failure->result) ||
				  (failure->result == -EINVAL &&
				   !strcmp(failure->syscall, "prctl")),
		.overcome	= failure->via == VIA_SIGNAL,
	};

	if (!quotations[-recent->result]) {
		quotations[-recent->result] = SEEN;
		errnos[nr_errnos++] = -recent->result;
	}
	if (find_fact(recent->facts, FACT_MESSAGE))
		last_worded = recent->number;

	if (last && last->task.tid == recent->task.tid && last->result == -ENOENT &&
	    recent->result == -ENOENT && path_of(last) && path_of(recent) &&
	    strcmp(path_of(last), path_of(recent)) &&
	    !strcmp(basename(path_of(last)), basename(path_of(recent)))) {
		last->search = true;
		recent->search = true;
	}
}

/* The process has run a program, so it has got over its failures so far. */
void take_exec(const struct head *head)
{
	for (struct recent *recent = NULL; next_older(&recent);)
		recent->overcome |= recent->task.pid == head->pid;
	process_with(head->pid)->culprit = 0;
}

static bool has_word(const char *line, const char *word, size_t length)
{
	for (const char *at = line; length && (at = memmem(at, strlen(at), word, length)); at++)
		if ((at == line || !isalnum((unsigned char)at[-1])) &&
		    !isalnum((unsigned char)at[length]) && at[length] != '/')
			return true;

	return false;
}

/* After the program's own name, has @line one of the failure's paths, @whole or its last part? */
static bool names(const char *line, const struct recent *recent, bool whole)
{
	size_t own = strlen(recent->task.comm);

	line += own && !strncmp(line, recent->task.comm, own) && line[own] == ':' ? own : 0;
	for (const char *fact = NULL; next_fact(recent->facts, &fact);) {
		const char *end = strchr(fact, '\0'), *start;

		if (*fact != FACT_STRING && (*fact != FACT_OBJECT || !strstr(fact, "</")))
			continue;

		for (end -= *fact == FACT_OBJECT; end[-1] == '/';)
			end--;
		for (start = end; (whole || start[-1] != '/') && start > strchr(fact, '=') + 1;)
			start--;
		if (has_word(line, start, end - start))
			return true;
	}

	return false;
}

/* Does @line have the failure's error, in the words of the C library or of the kernel? */
static bool quotes(const char *line, const struct recent *recent)
{
	return quotations[-recent->result] == QUOTED_NOW ||
	       (recent->number == last_worded &&
		strstr(line, find_fact(recent->facts, FACT_MESSAGE)));
}

/* Return: true if @line quotes any failure. */
static bool find_quotations(const char *line)
{
	bool any = false;

	for (int i = 0; i < nr_errnos; i++) {
		const char *text = strerror(errnos[i]), *name = errno_name(-errnos[i]);
		const char *at = strcasestr(line, text);

		/* "No such device" is not "No such device or address". */
		bool quoted = (at && strncmp(at + strlen(text), " or address", 11)) ||
			      (name && has_word(line, name, strlen(name)));

		quotations[errnos[i]] = quoted ? QUOTED_NOW : SEEN;
		any |= quoted;
	}

	return any || (recent_numbered(last_worded) && quotes(line, recent_numbered(last_worded)));
}

/* An exec that has found its file, but not that file's interpreter, was no step in a search. */
static bool has_found_program(const struct recent *recent)
{
	const char *walked = find_fact(recent->facts, FACT_WALKED), *path = path_of(recent);

	return recent->is_exec && (recent->result != -ENOENT ||
				   (walked && path && strncmp(path, walked, strlen(walked))));
}

/* Is @recent worth a complaint, going by nothing but itself? */
static bool is_unusual(const struct recent *recent)
{
	return !is_routine(recent->result) && !recent->is_question;
}

enum { FOUND = 1, NO_SEARCH = 2, OWN = 4, NAMED = 8, QUOTED = 16 };

/* How well @line, which @message has ended, fits @recent.  0 if it is not about that. */
static int fit_of(const char *line, const struct text_message *message, const struct recent *recent)
{
	bool own = recent->task.pid == message->head.pid, quoted = quotes(line, recent);
	bool near = recent->task.tid == message->head.tid && message->head.number == 2 &&
		    message->progress - recent->progress <= NEAR;
	bool named = (quoted || near) && names(line, recent, !quoted);
	bool fits;

	/* The loader looks for many files, so a path that is not named needs another reason. */
	if (quoted)
		fits = named || recent->is_exec || !is_routine(recent->result) ||
		       (own && !path_of(recent));
	else
		fits = near && (is_unusual(recent) || (named && !recent->search));

	/* A parent may print what has happened to its child. */
	return !fits ? 0 : QUOTED * quoted + NAMED * named + OWN * (own || named) +
			   NO_SEARCH * !recent->search + FOUND * has_found_program(recent);
}

static void take_line(struct process *process, const struct text_message *message)
{
	const struct recent *found = NULL;
	int best = 0;

	if (!find_quotations(process->line) && message->head.number != 2)
		return;

	for (struct recent *recent = NULL; next_older(&recent);) {
		int fit = recent->overcome ? 0 : fit_of(process->line, message, recent);

		if (fit > best) {
			best = fit;
			found = recent;
		}
	}

	/* A further line of the same complaint says nothing against its first. */
	if (!found || (best < QUOTED && !process->inherited && process->culprit >= found->number))
		return;

	if (best >= QUOTED && !message->discarded)
		queue_clue(CLUE_REPORTED, found->number);
	process->culprit = found->number;
	process->progress = message->progress;
	process->heard = !message->discarded;
	process->inherited = false;
}

static void end_line(struct process *process, const struct text_message *message)
{
	process->line[process->length] = '\0';
	if (process->length >= MIN_LINE)
		take_line(process, message);
	process->length = 0;
}

void take_text(const struct text_message *message)
{
	struct process *process = process_with(message->head.pid);

	for (const char *at = message->text; at < message->text + message->head.result; at++) {
		if (*at != '\n')
			process->line[process->length++] = *at ?: ' ';
		if (*at == '\n' || process->length == MAX_TEXT)
			end_line(process, message);
	}
}

/* The failure after which the process has got nothing more, or 0. */
static __u32 last_straw(const struct exit_message *message)
{
	const struct recent *found = NULL;

	for (struct recent *recent = NULL; next_older(&recent);) {
		if (recent->task.pid != message->head.pid || recent->overcome)
			continue;

		if (has_found_program(recent))
			return recent->number;
		if (!found && (recent->is_exec ||
			       (recent->task.tid == message->head.tid &&
				recent->progress == message->progress &&
				(is_unusual(recent) || (path_of(recent) && !recent->search)))))
			found = recent;
	}

	return found ? found->number : 0;
}

static bool has_record(int signal)
{
	return (signal >= SIGILL && signal <= SIGFPE) || signal == SIGSEGV || signal == SIGSYS;
}

/* Why the process has ended badly, or 0. */
static __u32 culprit_of(const struct process *process, const struct exit_message *message)
{
	bool fresh = process->culprit && message->progress - process->progress <= NEAR;
	int status = message->head.result, signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	if (has_record(signal))
		return fresh && !process->inherited ? process->culprit : SIGNALLED;
	if (signal)
		return signal == SIGPIPE || signal == SIGXFSZ ? last_straw(message) : 0;

	/* A script tries things out in silence, and may then fail for a reason of its own. */
	if (process->culprit && process->inherited)
		return process->heard || process->status == WEXITSTATUS(status) ?
		       process->culprit : 0;
	if (fresh)
		return process->culprit;

	/* Programs such as cp do the rest of their work first. */
	return last_straw(message) > process->culprit ? last_straw(message) : process->culprit;
}

static bool is_known_exit(const struct exit_message *message)
{
	static struct {
		__u32 pid;
		__u64 began;
	} gone[MAX_GONE];
	typeof(*gone) *slot = &gone[message->head.pid % MAX_GONE];
	bool known = slot->pid == message->head.pid && slot->began == message->began;

	*slot = (typeof(*gone)) { message->head.pid, message->began };
	return known;
}

void take_exit(const struct exit_message *message, bool is_command)
{
	struct text_message last = { .head = message->head, .progress = message->progress };
	int status = message->head.result, signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	struct process *process, *parent;
	__u32 culprit;
	bool heard;

	if (is_known_exit(message))
		return;

	process = process_with(message->head.pid);
	parent = process_with(message->head.number);
	last.head.number = 2;
	end_line(process, &last);
	culprit = status ? culprit_of(process, message) : 0;
	heard = signal ? signal != SIGPIPE : process->heard && culprit == process->culprit;

	if (culprit && culprit != SIGNALLED && (heard || is_command))
		queue_clue(CLUE_FATAL, culprit);

	/* A process that is sent a signal may only have been interrupted, or cleaned up. */
	if (is_command && status && !culprit && message->has_run && signal != SIGINT &&
	    signal != SIGTERM && signal != SIGHUP)
		queue_clue(CLUE_UNEXPLAINED, signal ? 128 + signal : WEXITSTATUS(status));
	if ((!signal || (culprit && heard)) &&
	    (parent->inherited || (culprit && heard) || !parent->culprit)) {
		parent->culprit = culprit;
		parent->inherited = true;
		parent->status = WEXITSTATUS(status);
		parent->heard = heard;
	}

	/* A child that cannot exec may just tell its parent. */
	for (struct recent *recent = NULL; next_older(&recent);)
		recent->overcome |= !status && recent->task.pid == message->head.pid &&
				    !recent->is_exec;

	tdelete(process, &processes, compare_pids);
	free(process);
}
