// SPDX-License-Identifier: GPL-2.0
/*
 * Which call in a log is to be explained, and for what outcome.  For a system call that is the
 * first.  Other failures have not come back as its result, and have other evidence too.
 */
#include <errno.h>
#include <signal.h>

#include "infer/causes.h"

/* How much of the kernel's message is looked for, and in how many lines. */
#define MESSAGE_END	24
#define MESSAGE_LINES	6

/* The call that has called the sink at the end of @trace. */
static struct call caller_of_sink(const struct trace *trace, enum log_end ends)
{
	struct call call = {};

	for (int i = 0; i < trace->sink; i++)
		if (trace->steps[i].kind == STEP_ENTRY && trace->steps[i].other > trace->sink)
			call = call_at(trace, i);

	call.end = trace->sink;
	call.returned = false;
	call.sink = &trace->steps[trace->sink];
	call.ends = ends;
	return call;
}

/* The function that has served the request: the first to be called through a pointer. */
static struct call server_of(const struct inquiry *inquiry)
{
	const struct step *steps = inquiry->trace->steps;
	struct insn site;

	for (int i = 1; i < inquiry->trace->nr; i++) {
		if (steps[i].kind != STEP_ENTRY)
			continue;

		if (insn_before(inquiry->image, steps[i].from, &site) && site.flow == FLOW_CALL &&
		    (!site.target || is_thunk(inquiry->image, site.target)))
			return call_at(inquiry->trace, i);
		i = steps[i].other;
	}

	return call_at(inquiry->trace, 0);
}

/* io_uring makes an EINTR of these, after the @server has returned.  Sets @outcome if one fits. */
static void add_restarts(struct sources *sources, struct visit *caller, const struct call *server,
			 struct cell cell, struct outcome *outcome)
{
	static const int restarts[] = {
		ERESTARTSYS, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK
	};

	for (size_t i = 0; i < ARRAY_SIZE(restarts); i++) {
		struct outcome restart = outcome_for(-restarts[i]);
		bool found = sources->others || sources->writer.probed;
		struct sources more;

		caller->outcome = &restart;
		more = sources_of(caller, server, cell);
		if (!more.others && !more.writer.probed)
			continue;

		if (!found || more.writer.probed) {
			*sources = more;
			*outcome = restart;
		}
		if (found)
			sources->unknown = server->site;
	}
	caller->outcome = outcome;
}

/* The call that has made the errno which was left in a structure, or else the server. */
static struct call maker_of(struct inquiry *inquiry, const struct failure_chunk *failure,
			    struct outcome *outcome)
{
	__u64 request = 1ULL << inquiry->image->arch->first_argument;
	struct cell cell = { request, failure->field, failure->field, true, false, false };
	struct visit caller = { .inquiry = inquiry, .outcome = outcome };
	struct call server = server_of(inquiry);
	struct sources sources = { .unknown = server.function };

	server.site = server.function;

	/* The server of a dump returns the errno, but that of io_uring stores it. */
	if (failure->via == VIA_NETLINK &&
	    (inquiry->trace->flat || has_returned(&server, outcome->error)))
		return server;

	if (failure->field)
		sources = sources_of(&caller, &server, cell);
	if (failure->field && failure->via == VIA_IO_URING && outcome->error == -EINTR)
		add_restarts(&sources, &caller, &server, cell, outcome);

	if (sources.writer.probed && !sources.others && !sources.unknown)
		return sources.writer;

	server.unknown = sources.unknown;
	outcome->stored = true;
	return server;
}

struct call root_of(struct inquiry *inquiry, const struct failure_chunk *failure,
		    struct outcome *outcome)
{
	struct call root = call_at(inquiry->trace, 0);

	*outcome = outcome_for(failure->result);
	switch (failure->end) {
	case END_STORES:
		return maker_of(inquiry, failure, outcome);
	case END_DECIDES:
		*outcome = outcome_for(root.result);
		if (failure->via == VIA_SIGNAL && failure->result == -SIGBUS)
			outcome->word = "VM_FAULT_SIGBUS";
		return root;
	case END_PASSES:
	case END_LEAVES:
		outcome->sunk = true;
		return caller_of_sink(inquiry->trace, failure->end);
	case END_REACHES:
		root = caller_of_sink(inquiry->trace, failure->end);
		*outcome = outcome_for(REACHED);
		outcome->word = symbol_at(inquiry->image, root.sink->to)->name;
		return root;
	default:
		return root;
	}
}

/* However seccomp has come by its filters' verdict, the switch on that is what has refused. */
void keep_action(struct verdict *verdict)
{
	for (int i = 0; i < verdict->nr_candidates; i++) {
		const struct line *line = &verdict->candidates[i];
		int length;
		const char *text = source_line(line->debug, line->scope, line->line, &length);

		if (text && !(line->debug->flags & DEBUG_DIFFERS) &&
		    memmem(text, length, "switch (action)", strlen("switch (action)"))) {
			*verdict->candidates = *line;
			verdict->nr_candidates = 1;
		}
	}
}

/* Does @line, or one just after it, have the end of @message?  A module's name may come first. */
static bool words(const struct line *line, const char *message)
{
	size_t size = strlen(message);

	message += size > MESSAGE_END ? size - MESSAGE_END : 0;
	for (int i = 0, length; *message && i < MESSAGE_LINES; i++) {
		const char *text = source_line(line->debug, line->scope, line->line + i, &length);

		if (text && memmem(text, length, message, strlen(message)))
			return true;
		if (text && (memmem(text, length, "return", 6) || memmem(text, length, "goto", 4)))
			break;
	}

	return false;
}

/* Among the candidates in the best one's function, put that first which words the @message. */
void prefer_worded(struct verdict *verdict, const char *message)
{
	for (int i = 0; i < verdict->nr_candidates; i++) {
		struct line line = verdict->candidates[i];

		if (line.debug == verdict->candidates->debug && words(&line, message)) {
			memmove(verdict->candidates + 1, verdict->candidates, i * sizeof(line));
			*verdict->candidates = line;
			return;
		}
	}
}
