// SPDX-License-Identifier: GPL-2.0
/*
 * An INTERRUPTION is an EINTR or a restart errno.  No check has refused such a call: a signal has
 * ended its wait.  The last test that could have let it succeed may only ask what to tell the
 * caller, so that does not rule out the test for the signal.
 */
#include <errno.h>

#include "infer/causes.h"

static bool is_interruption(int error)
{
	return error == -EINTR || error == -ERESTARTSYS || error == -ERESTARTNOINTR ||
	       error == -ERESTARTNOHAND || error == -ERESTART_RESTARTBLOCK;
}

static bool asks_for_signal(const struct outline *outline, int node)
{
	for (int i = outline->nodes[node].first; i < outline->nodes[node].end; i++)
		if (memmem(outline->tokens[i].text, outline->tokens[i].length, "signal_pending",
			   strlen("signal_pending")))
			return true;

	return false;
}

/* The last test for a signal that can have come before @node.  0 if that is a part of one. */
static int signal_test_before(struct search *search, int node)
{
	const struct outline *outline = search->refusals.outline;

	if (!node || !is_interruption(search->outcome.error))
		return 0;

	for (int at = node; at; at = node_above(outline, at))
		if (asks_for_signal(outline, at))
			return 0;

	for (int at = node; at; at = node_above(outline, at))
		for (int i = at; i-- > outline->scopes[outline->nodes[at].scope].entry;)
			if (outline->nodes[i].kind == NODE_TEST && asks_for_signal(outline, i) &&
			    reaches(&search->refusals, search->visit->inquiry, i, node, ANYWHERE))
				return i;

	return 0;
}

/* For each check that has not looked at a callee's result, put the test for a signal first. */
void add_signal_tests(struct search *search)
{
	for (int i = 0, nr = search->nr; i < nr; i++) {
		const struct cause *cause = &search->causes[i];
		int test = cause->kind == CAUSE_CHECK && cause->call < 0 ?
			   signal_test_before(search, cause->test) : 0;

		if (test)
			add_test_cause(search, test, 0, NULL, (struct cause) {
				.rank = -1, .line.addr = cause->line.addr, .call = -1,
				.point = cause->point
			});
	}
}

/* The line of the test for a signal before the call number @index, or no line. */
struct line signal_line_before(struct search *search, int index)
{
	int test = signal_test_before(search, node_of_call(search, index));
	struct visit *visit = search->visit;

	return test ? line_of_node(visit->function, test, visit->calls[index].site) :
		      (struct line) {};
}
