// SPDX-License-Identifier: GPL-2.0
/*
 * The verdict for a socket's pending error or a signal that has only a stack.  That shows no test,
 * but the place: the innermost function whose source names the error or the signal.
 */
#include <signal.h>

#include "infer/causes.h"

/* In how many functions a socket's error is looked for.  The first may just be given it. */
#define MAX_SETTERS	2

static bool only_delivers(const struct symbol *symbol)
{
	return !symbol || strstr(symbol->name, "sk_error_report") ||
	       strstr(symbol->name, "send_sig") ||
	       strstr(symbol->name, "force_sig") || strstr(symbol->name, "__traceiter");
}

static void add_node(struct verdict *verdict, const struct function *function, int node, __u64 addr)
{
	if (verdict->nr_candidates < MAX_CANDIDATES)
		verdict->candidates[verdict->nr_candidates++] = line_of_node(function, node, addr);
}

/*
 * Add the statement at @addr, in the function at @start, if it has @word.  If any may be the one
 * @elsewhere, add those that have it, and those that look something up in a table of errors.
 */
static void add_mentions(struct verdict *verdict, struct inquiry *inquiry, __u64 start, __u64 addr,
			 const char *word, bool elsewhere)
{
	const struct token token = { .text = word, .length = strlen(word) };
	const struct token member = { .text = "errno", .length = strlen("errno") };
	struct function *function = function_at(inquiry, start);
	const struct filing *filing = function->nr_parts ? filing_of(inquiry, function) : NULL;
	const struct outline *outline = filing ? filing->outline : NULL;
	const struct insn *insn = outline ? insn_over(function, addr) : NULL;
	int own = insn ? spot_of(function, insn)->node : 0;

	if (own && mentions(outline, own, &token))
		return add_node(verdict, function, own, addr);

	for (int i = 1; elsewhere && outline && i < outline->nr_nodes; i++) {
		const struct node *node = &outline->nodes[i];

		if (node->kind == NODE_ACTION &&
		    (mentions(outline, i, &token) ||
		     (node->end && same_token(&outline->tokens[node->end - 1], &member))))
			add_node(verdict, function, i, addr ?: start);
	}
}

/* @addr is in its call of the next function, or is 0 if it has jumped there. */
static void add_sender(struct verdict *verdict, struct inquiry *inquiry, __u64 function, __u64 addr,
		       const char *word, enum via via)
{
	if (verdict->depth == MAX_DEPTH || (!verdict->depth &&
					    only_delivers(symbol_at(inquiry->image, function))))
		return;

	if (word && !verdict->nr_candidates && verdict->depth < MAX_SETTERS) {
		add_mentions(verdict, inquiry, function, addr, word, via != VIA_SIGNAL);
		verdict->depth = verdict->nr_candidates ? 0 : verdict->depth;
	}

	verdict->returns[verdict->depth++] = (struct callee) { function, RESULT_LARGE };
}

void explain_stack(struct verdict *verdict, struct inquiry *inquiry,
		   const struct failure_chunk *failure)
{
	const struct image *image = inquiry->image;
	const char *word = errno_name(failure->result);
	char signal[32];
	__u64 first = 0;

	if (failure->via == VIA_SIGNAL) {
		snprintf(signal, sizeof(signal), "SIG%s", sigabbrev_np(-failure->result) ?: "");
		word = signal;
	}

	for (const struct hit *hit = failure->hits; hit < failure->hits + failure->nr_hits; hit++) {
		const struct symbol *callee = NULL;
		struct insn call;

		if (!symbol_at(image, hit->value))
			continue;

		if (hit > failure->hits && insn_before(image, hit->value + 1, &call) &&
		    call.flow == FLOW_CALL && role_of(image, call.target) == ROLE_CODE &&
		    !same_function(image, hit[-1].function, call.target))
			callee = symbol_at(image, call.target);
		if (callee)
			add_sender(verdict, inquiry, callee->addr, 0, word, failure->via);

		add_sender(verdict, inquiry, symbol_at(image, hit->value)->addr, hit->value, word,
			   failure->via);
		first = first ?: verdict->depth ? hit->value : 0;
	}

	/* Then all that is known is the call that has led there. */
	if (!verdict->nr_candidates && first) {
		struct place place;

		*verdict->candidates = line_at(inquiry, first);
		verdict->nr_candidates = !!verdict->candidates->file;
		find_place(image, first, &place);
		verdict->reason = place.trouble;
	}

	verdict->is_place = true;
}
