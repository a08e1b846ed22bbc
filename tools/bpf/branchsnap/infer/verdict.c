// SPDX-License-Identifier: GPL-2.0
/*
 * Following a failure from the system call down to the function where it began.
 */
#include <errno.h>
#include <string.h>

#include "infer/causes.h"
#include "infer/strip.h"

/* About a second's work. */
#define BUDGET		8000000
/* How many of the waypoints before a check are shown with it. */
#define CONTEXT		4

#define REASON_NO_LOG \
	"its function did not run: a filter or a debugger has refused it, there is no such call, or it began before the tracing"
#define REASON_NO_REQUEST \
	"no check was seen to give the request its error, which may be from a device, a timer or a cancellation, or have found the ring full"
#define REASON_LOST	"a part of its log was lost, as there was too much to keep"
#define REASON_CALLS	"the calls that it has made do not tell, and no branches were recorded"
#define REASON_POINTER	"it has called a function without a probe, through a pointer"
#define REASON_NO_ROW	"the debug info has none for its check"
#define NOTE_NO_SOURCE \
	"it takes the source to be sure: give the kernel's source tree or build directory to --kernel-dir"
#define NOTE_DIFFERS \
	"the source is not what was compiled, so it is not quoted: give the right build directory to --kernel-dir"

/**
 * struct answer - the verdict for one call
 * @verdict: as if that call were the system call
 * @relayed: the call is a predicate that has only passed on a callee's errno as a bool
 * @impossible: the call cannot have given the result
 * @always: the call was bound to fail from its start
 * @no_errno: no line has made its result, which is a -1 that only looks like -EPERM
 * @ends_in_gap: the next branch of the proof comes after a gap
 */
struct answer {
	struct verdict verdict;
	bool relayed, impossible, always, no_errno, ends_in_gap;
};

static void explain_call(struct answer *answer, struct inquiry *inquiry, const struct call *call,
			 struct outcome outcome, int depth);

/* Add the branches of @visit from the waypoint @first on. */
static void add_proof(struct answer *answer, const struct visit *visit, int first)
{
	struct branch_list *proof = &answer->verdict.proof;
	bool any = visit->inquiry->trace->recorded || visit->inquiry->trace->watched;
	int marks = answer->ends_in_gap ? AFTER_GAP : 0;
	struct insn site;

	for (int i = first < 0 ? 0 : first; any && i < visit->nr_points; i++) {
		const struct waypoint *point = &visit->points[i];
		__u64 to = point->to;

		if (point->kind == AT_END && point->call < 0)
			to = insn_at(visit->inquiry->image, visit->call.site, &site) &&
			     site.flow == FLOW_CALL ? site.addr + site.size : THE_CALLER;

		marks |= point->straight && point->from && to ? 0 : AFTER_GAP;
		if (point->kind == AT_PLACE || !point->from || !to)
			continue;

		if (proof->nr < MAX_BRANCHES)
			proof->branch[proof->nr++] = (struct branch) {
				point->from, to,
				marks | (point->kind == AT_EXCEPTION ? IS_INTERRUPT : 0)
			};
		else
			add_note(proof, "the rest of the way back is too long to show");
		marks = point->call >= 0 ? AFTER_CALLEE : point->shortened ? AFTER_GAP : 0;
	}

	answer->ends_in_gap = marks & AFTER_GAP;
}

static int point_after(const struct visit *visit, int call)
{
	for (int i = 0; i < visit->nr_points; i++)
		if (visit->points[i].call == call)
			return i + 1;

	for (int i = 0; i < visit->nr_points; i++)
		if (visit->points[i].step >= visit->calls[call].end)
			return i;

	return visit->nr_points;
}

/* Add @line to @lines, unless it is among them. */
static void keep_line(struct line *lines, int *nr, int room, struct line line)
{
	for (int i = 0; i < *nr; i++)
		if (is_same_line(&lines[i], &line))
			return;

	if (*nr < room)
		lines[(*nr)++] = line;
}

static void add_candidate(struct verdict *verdict, struct line line)
{
	if (line.file)
		keep_line(verdict->candidates, &verdict->nr_candidates, MAX_CANDIDATES, line);
}

/* Add the line at @addr, if that is not 0, to the candidates that there are already. */
static void add_place(struct verdict *verdict, struct inquiry *inquiry, __u64 addr)
{
	if (addr && verdict->nr_candidates)
		add_candidate(verdict, line_at(inquiry, addr));
}

static void doubt_chain(struct verdict *verdict, const char *note)
{
	verdict->chain_guessed = true;
	add_note(&verdict->proof, note);
}

/* Code that every part of the kernel calls, such as string functions and get_user(). */
static bool is_library(struct inquiry *inquiry, __u64 function)
{
	const struct debug_chunk *debug = function ? debug_of(inquiry, function) : NULL;
	const char *file = debug && debug->nr_rows ? text_of(debug, debug->rows->file) : "";

	return !strncmp(file, "lib/", 4) || (!strncmp(file, "arch/", 5) && strstr(file, "/lib/")) ||
	       !strcmp(strrchr(file, '.') ?: "", ".S");
}

/* Library code that has no line, or only a fault or a bool to show, says less than its caller. */
static bool says_less(struct inquiry *inquiry, const struct verdict *verdict, int error)
{
	return is_library(inquiry, verdict->returns->function) &&
	       (!verdict->nr_candidates || !error || error == -EFAULT);
}

static bool is_predicate(const struct inquiry *inquiry, const struct call *call)
{
	const struct symbol *symbol = symbol_at(inquiry->image, call->function);

	return symbol && symbol->about->kind == RESULT_BOOL && call->returned && !call->unimportant;
}

static void take_line(struct answer *answer, const struct visit *visit, const struct cause *cause,
		      struct line line)
{
	struct verdict *verdict = &answer->verdict;
	struct place place;

	*answer = (struct answer) {};
	add_proof(answer, visit, cause->point - CONTEXT);
	if (line.file) {
		verdict->candidates[verdict->nr_candidates++] = line;
		return;
	}

	find_place(visit->inquiry->image, line.addr, &place);
	verdict->reason = place.trouble ?: REASON_NO_ROW;
}

/*
 * @cause is a test of what a callee has returned.  If that was an errno, the callee has made
 * it and the test has at most renamed it.  If it was a bool, the callee may have a check of
 * its own, and the test stays a true answer if that check is in doubt.
 *
 * Return: true if @answer is the callee's.
 */
static bool enter_tested(struct answer *answer, struct visit *visit, const struct cause *cause,
			 struct outcome outcome, int depth)
{
	struct call *call = &visit->calls[cause->call];
	struct verdict *verdict = &answer->verdict;
	bool refused;

	learn_result(visit, call, 0);
	refused = has_returned(call, (int)call->result);
	answer->relayed = refused && !outcome.error;
	if (answer->relayed || (!refused && !is_predicate(visit->inquiry, call)) ||
	    visit->inquiry->wishes->nr)
		return false;

	/* Without lines, only the same errno shows a failure: strcmp() too returns -1. */
	if (!cause->line.file && outcome.error && outcome.error != (int)call->result && refused)
		return false;

	explain_call(answer, visit->inquiry, call, outcome_for(call->result), depth);
	if ((!refused && (answer->relayed || verdict->nr_candidates != 1)) ||
	    answer->no_errno ||
	    says_less(visit->inquiry, verdict, refused ? call->result : 0))
		return false;

	if (outcome.error && outcome.error != (int)call->result)
		verdict->tested_by = cause->tested_by.file ? cause->tested_by : cause->line;
	if (call->doubtful && verdict->nr_candidates)
		add_candidate(verdict, cause->line);
	add_proof(answer, visit, point_after(visit, cause->call));
	return true;
}

static void add_because(struct verdict *verdict, const struct line *lines, int nr)
{
	for (int i = 0; i < nr && verdict->nr_candidates; i++)
		if (!is_same_line(&lines[i], verdict->candidates) &&
		    !is_same_line(&lines[i], &verdict->tested_by))
			keep_line(verdict->because, &verdict->nr_because, MAX_LINES, lines[i]);
}

/* If the callee that @cause tests may have returned an errno unseen, its call is a candidate. */
static void add_doubted(struct verdict *verdict, const struct visit *visit,
			const struct cause *cause)
{
	const struct call *call = cause->call < 0 ? NULL : &visit->calls[cause->call];

	if (call && call->doubtful && cause->tests_errno &&
	    !is_library(visit->inquiry, call->function))
		add_place(verdict, visit->inquiry, call->site);
}

static void explain_check(struct answer *answer, struct visit *visit, const struct cause *cause,
			  struct outcome outcome, int depth)
{
	struct answer *inner = must(calloc(1, sizeof(*inner)));
	struct verdict *verdict = &answer->verdict;

	if (cause->call >= 0 && enter_tested(inner, visit, cause, outcome, depth)) {
		*answer = *inner;
	} else {
		take_line(answer, visit, cause, cause->line);
		verdict->tested_by = cause->tested_by;
		add_doubted(verdict, visit, cause);
		note_values(verdict, visit, cause);
		answer->relayed = inner->relayed && !outcome.error;
		if (inner->relayed)
			add_because(verdict, inner->verdict.because, inner->verdict.nr_because);
	}

	if (cause->refused >= 0 && !visit->inquiry->wishes->nr) {
		explain_call(inner, visit->inquiry, &visit->calls[cause->refused],
			     outcome_for(outcome.result), depth);
		add_because(verdict, inner->verdict.candidates, inner->verdict.nr_candidates == 1);
	}

	if (cause->call >= 0)
		note_callee(&verdict->witnesses, visit, &visit->calls[cause->call]);
	add_because(verdict, cause->because, cause->nr_because);
	free(inner);
}

static void explain_cause(struct answer *answer, struct visit *visit, const struct cause *cause,
			  struct outcome outcome, int depth)
{
	const struct call *call = cause->call < 0 ? NULL : &visit->calls[cause->call];
	struct inquiry *inquiry = visit->inquiry;

	*answer = (struct answer) { .verdict.reason = cause->reason };
	if (cause->kind == CAUSE_CHECK)
		return explain_check(answer, visit, cause, outcome, depth);
	if (cause->kind == CAUSE_UNKNOWN)
		return;

	outcome.stored = cause->kind == CAUSE_STORED;
	outcome.sunk = false;
	if (!call->function) {
		answer->verdict.reason = outcome.stored ? REASON_MEMORY :
					 inquiry->trace->full ? REASON_GAP : REASON_POINTER;
		return;
	}

	explain_call(answer, inquiry, call, outcome, depth);
	if ((!call->probed || !outcome.error) &&
	    says_less(inquiry, &answer->verdict, outcome.error)) {
		take_line(answer, visit,
			  &(struct cause) { .point = point_after(visit, cause->call) },
			  cause->tested_by.file ? cause->tested_by : line_at(inquiry, call->site));
	} else {
		add_proof(answer, visit, point_after(visit, cause->call));
		add_because(&answer->verdict, cause->because, cause->nr_because);
	}
}

static int by_rank(const void *a, const void *b)
{
	const struct cause *x = *(struct cause **)a, *y = *(struct cause **)b;

	return x->rank - y->rank ?: x - y;
}

/*
 * The candidates are those of all causes, and the rest is the best one's.  A cause that gives
 * no line is not ruled out by that, so the line at which its result turns up stands in for it.
 */
static void explain_causes(struct answer *answer, struct search *search, struct outcome outcome,
			   int depth)
{
	struct answer *other = must(malloc(sizeof(*other)));
	struct inquiry *inquiry = search->visit->inquiry;
	struct verdict *verdict = &answer->verdict;
	struct cause *causes[MAX_CANDIDATES];
	struct line unknown[MAX_CANDIDATES];
	const char *reason = NULL;
	int nr_unknown = 0, possible = 0;
	struct witnesses common = {};
	struct plan plan = {};

	for (int i = 0; i < search->nr; i++)
		causes[i] = &search->causes[i];
	qsort(causes, search->nr, sizeof(*causes), by_rank);

	for (int i = 0; i < search->nr && !inquiry->wishes->nr; i++) {
		explain_cause(other, search->visit, causes[i], outcome, depth);
		if (other->impossible && search->nr > 1 && causes[i]->kind != CAUSE_CHECK)
			continue;

		/* If a helper always fails, what has led to its call may be the answer. */
		if (other->always && other->verdict.nr_candidates &&
		    causes[i]->kind == CAUSE_CALLEE) {
			add_place(&other->verdict, inquiry, way_around(search, causes[i]->call));
			add_candidate(&other->verdict, signal_line_before(search, causes[i]->call));
		}

		if (!other->verdict.nr_candidates) {
			unknown[nr_unknown++] = causes[i]->line;
			reason = reason ?: other->verdict.reason;
		}

		common = possible ? common : other->verdict.witnesses;
		keep_common(&common, &other->verdict.witnesses);
		if (!possible++ || (!verdict->nr_candidates && other->verdict.nr_candidates))
			*answer = *other;
		answer->relayed |= other->relayed;
		answer->no_errno &= other->no_errno;
		join_plans(&plan, &other->verdict.plan);
		for (int j = 0; j < other->verdict.nr_candidates; j++)
			add_candidate(verdict, other->verdict.candidates[j]);
	}

	for (int i = 0; i < nr_unknown; i++)
		add_place(verdict, inquiry, unknown[i].addr);

	if (!verdict->nr_candidates && verdict->depth && possible > 1)
		doubt_chain(verdict, "the chain is a guess: another callee may have failed");

	if (inquiry->trace->flat)
		verdict->witnesses = common;

	plan_forks(&plan, search);
	verdict->plan = plan;
	answer->impossible = !possible || (search->nr == 1 && answer->impossible);
	if (verdict->nr_candidates == 1 && nr_unknown) {
		verdict->nr_candidates = 0;
		verdict->reason = reason;
	}

	free(other);
}

/* The compiler merges a test with the one before it, which the debug info may hide. */
static struct line line_before(struct line line)
{
	const struct debug_row *row = line.debug->rows;
	int before = 0;

	for (; row < line.debug->rows + line.debug->nr_rows; row++)
		if ((int)row->line < line.line && (int)row->line > before &&
		    text_of(line.debug, row->file) == line.file)
			before = row->line;

	line.line = before ?: line.line + 1;
	return line;
}

/* Say why a guess is not sure.  No guess has just one line. */
static void admit_guess(struct verdict *verdict, const struct visit *visit)
{
	const struct debug_chunk *debug = visit->function->filing->parts[0];

	if (verdict->nr_candidates == 1)
		verdict->candidates[verdict->nr_candidates++] = line_before(*verdict->candidates);

	if (verdict->nr_candidates && debug->flags & (DEBUG_DIFFERS | DEBUG_NO_SOURCE))
		add_note(&verdict->proof,
			 debug->flags & DEBUG_DIFFERS ? NOTE_DIFFERS : NOTE_NO_SOURCE);
}

/* Did @visit return what @call gave it, on every path? */
static bool returns_result_of(struct visit *visit, int call, struct outcome outcome)
{
	struct graph graph;
	bool found;

	find_paths(&graph, visit, &outcome);
	found = graph.nr_endings && !graph.incomplete;
	for (int i = 0; i < graph.nr_endings; i++)
		found &= graph.endings[i].result.origin == RETURNED &&
			 graph.endings[i].result.source == call;

	free_graph(&graph);
	return found;
}

/* When no cause is found, follow the last callee that has returned the same errno. */
static void follow_errno(struct answer *answer, struct visit *visit, struct outcome outcome,
			 int depth)
{
	const char *reason = answer->verdict.reason;
	struct verdict *verdict = &answer->verdict;
	int found = visit->nr_calls - 1;
	struct call call;

	while (found >= 0 && (!visit->calls[found].probed ||
			      !has_returned(&visit->calls[found], outcome.result) ||
			      returned_argument(visit, &visit->calls[found]) >= 0))
		found--;

	if (found < 0)
		return add_proof(answer, visit, visit->nr_points - 4 * CONTEXT);

	call = visit->calls[found];
	explain_call(answer, visit->inquiry, &call, outcome_for(outcome.result), depth);
	verdict->nr_candidates = 0;
	verdict->nr_because = 0;
	verdict->tested_by = (struct line) {};
	verdict->reason = reason;
	verdict->proof.nr = 0;
	if (!returns_result_of(visit, found, outcome))
		doubt_chain(verdict,
			    "the chain is a guess: it follows the last callee with this errno");
}

/* Without a line, a callee's -EPERM may be a comparison's -1, unless @visit has passed it on. */
static void doubt_minus_one(struct verdict *verdict, struct visit *visit, struct outcome outcome)
{
	const struct callee *callee = &verdict->returns[verdict->depth - 1];
	int found = visit->nr_calls - 1;

	if (callee->result != -1 || verdict->chain_guessed)
		return;

	while (found >= 0 && (visit->calls[found].function != callee->function ||
			      (visit->calls[found].has_result &&
			       !has_returned(&visit->calls[found], -EPERM))))
		found--;

	if (!returns_result_of(visit, found, outcome))
		doubt_chain(verdict, "the chain is a guess: a callee's -1 need not be an errno");
}

static void explain_call(struct answer *answer, struct inquiry *inquiry, const struct call *call,
			 struct outcome outcome, int depth)
{
	struct verdict *verdict = &answer->verdict;
	struct search *search;
	struct visit visit;

	*answer = (struct answer) {};
	if (++depth == MAX_DEPTH || inquiry->budget <= 0) {
		verdict->reason = "the calls are nested too deeply";
		return;
	}

	visit_of(&visit, inquiry, call);
	search = must(malloc(sizeof(*search)));
	find_causes(search, &visit, &outcome);
	explain_causes(answer, search, outcome, depth);
	answer->impossible = (answer->impossible || search->impossible) && !call->returned;
	answer->always = search->always && search->nr == 1;
	if (search->guessed)
		admit_guess(verdict, &visit);
	if (!verdict->depth && !verdict->nr_candidates)
		answer->no_errno = is_plain_minus_one(search);
	free_search(search);

	if (!verdict->nr_candidates && !inquiry->wishes->nr) {
		if (verdict->depth)
			doubt_minus_one(verdict, &visit, outcome);
		else
			follow_errno(answer, &visit, outcome, depth);
	}

	/* A callee's plain -1 says nothing of a result that need not have come from there. */
	answer->no_errno &= !verdict->chain_guessed;

	if (!verdict->depth &&
	    (!outcome.error || outcome.error == -EPERM || outcome.error == -EACCES))
		note_last_callees(&verdict->witnesses, &visit);
	note_function(&verdict->witnesses, &visit);
	verdict->returns[verdict->depth++] = (struct callee) {
		call->function, call->sink ? RESULT_LARGE : !outcome.stored ? outcome.result :
				call->probed ? call->result : RESULT_LARGE
	};
	free_visit(&visit);
}

static const char *why_no_log(const struct failure_chunk *failure)
{
	static const char *const reasons[NR_VIAS] = {
		[VIA_RESULT]	= REASON_NO_LOG,
		[VIA_IO_URING]	= REASON_NO_REQUEST,
		[VIA_SOCKET]	= "the error was set before the tracing, or on no Internet socket",
		[VIA_SIGNAL]	= "the kernel has not shown who has sent it",
	};

	return (failure->state == LOG_NONE ? reasons[failure->via] : NULL) ?: REASON_LOST;
}

/* Explain @failure, with its log if it has one.  The verdict is void if there are @wishes. */
void explain_failure(const struct setting *setting, const struct failure_chunk *failure,
		     struct verdict *verdict, struct wishes *wishes)
{
	struct answer *answer = must(calloc(1, sizeof(*answer)));
	struct trace trace = {};
	struct inquiry inquiry = { setting->image, &trace, wishes, NULL, BUDGET };
	struct outcome outcome = {};
	struct call root = {};

	wishes->nr = 0;
	if (failure->state == LOG_WHOLE && trace_of(&trace, setting, failure))
		root = root_of(&inquiry, failure, &outcome);

	if (failure->state == LOG_WHOLE && failure->end == END_STACK) {
		explain_stack(&answer->verdict, &inquiry, failure);
	} else if (!root.probed) {
		answer->verdict.reason = why_no_log(failure);
	} else if (failure->end == END_RETURNS && root.result != failure->result) {
		answer->verdict.reason = "the result was changed after that, as a debugger can";
		answer->verdict.returns[answer->verdict.depth++] =
			(struct callee) { root.function, root.result };
	} else {
		explain_call(answer, &inquiry, &root, outcome, 0);
	}

	*verdict = answer->verdict;
	if (failure->end == END_DECIDES)
		keep_action(verdict);
	if (failure->via == VIA_NETLINK)
		prefer_worded(verdict, find_fact(facts_of(failure), FACT_MESSAGE) ?: "");
	verdict->proof.unbroken = true;
	verdict->watched = trace.watched;
	if (root.probed && !failure->via)
		note_request(&inquiry, verdict);
	if (verdict->nr_candidates)
		verdict->reason = NULL;
	else if (!verdict->reason || !strcmp(verdict->reason, REASON_GAP))
		verdict->reason = trace.recorded ? REASON_GAP : REASON_CALLS;
	/* The request may only have had that errno left over from its last use. */
	if (!verdict->nr_candidates && outcome.stored && failure->via == VIA_IO_URING &&
	    !strcmp(verdict->reason, REASON_MEMORY))
		verdict->reason = REASON_NO_REQUEST;
	if (root.probed && !trace.recorded && !setting->no_kernel_branches && setting->held &&
	    verdict->nr_candidates != 1)
		add_note(&verdict->proof,
			 trace.filtered ? "another user has the branch recorder" : REASON_OFF);
	if (verdict->nr_candidates < 2 || failure->via == VIA_SIGNAL)
		verdict->plan = (struct plan) {};
	if (verdict->nr_candidates != 1) {
		verdict->nr_because = 0;
		verdict->nr_values = 0;
	}

	end_inquiry(&inquiry);
	free(trace.steps);
	free(answer);
}
