// SPDX-License-Identifier: GPL-2.0
/*
 * Joining the pieces in the log of a system call into a trace.
 *
 * A piece should reach back to the branch by which the tracer resumed the traced code after
 * the previous hit.  If it does not, the recorder was too short or an interrupt came, and
 * the trace gets a gap.
 */
#include "explain.h"

#define MAX_NESTING	256
/* How many calls resume_at() may drop as an interrupt's, not counting their callees. */
#define MAX_INTRUDERS	32

/* A call that has not returned yet. */
struct open_call {
	int item, step;
	__u64 start;		/* where it resumes after its entry's hit */
	int tail_call;		/* the STEP_RETURN of its tail call, or 0 */
};

static struct step *add_step(struct trace *trace, int kind, __u64 from, __u64 to)
{
	trace->steps = grow(trace->steps, trace->nr, sizeof(*trace->steps));
	trace->steps[trace->nr] = (struct step) { .kind = kind, .from = from, .to = to };
	return &trace->steps[trace->nr++];
}

/*
 * Cut the trace back to the hit after which the tracer resumed at @addr.  Most interrupts
 * land in the tracer, where the task spends its time.  The handler's calls are then in the
 * log, but the next piece continues from the hit before them.
 *
 * Return: false if no recent hit in @call has resumed at @addr.
 */
static bool resume_at(struct trace *trace, const struct open_call *call, __u64 addr)
{
	int i = trace->nr - 1, intruders = MAX_INTRUDERS;

	while (i > call->step &&
	       (trace->steps[i].kind != STEP_RETURN || trace->steps[i].from != addr)) {
		if (trace->steps[i].kind == STEP_RETURN && !intruders--)
			return false;
		i = (trace->steps[i].kind == STEP_RETURN ? trace->steps[i].other : i) - 1;
	}

	if (i == call->step && addr != call->start)
		return false;

	trace->nr = i + 1;
	return true;
}

static void add_piece(struct trace *trace, const struct open_call *call, const union item *item)
{
	struct branch branches[MAX_ENTRIES];
	int nr = join_thunks(branches, &item[1].branch, item->hit.nr), first = nr;

	while (first && !is_resumption(&branches[first - 1]))
		first--;

	/* The piece may begin in the thunk that the tracer has left through. */
	if (!first && nr && is_thunk(branches->from) && resume_at(trace, call, branches->to))
		first = 1;
	else if (!first)
		add_step(trace, STEP_GAP, 0, 0);
	else if (!resume_at(trace, call, branches[first - 1].to))
		add_step(trace, STEP_BLIND, 0, branches[--first].to);

	trace->recorded |= nr;
	for (int i = first; i < nr; i++)
		add_step(trace, STEP_BRANCH, branches[i].from, branches[i].to);
}

static void add_return(struct trace *trace, struct open_call *call, const union item *item)
{
	struct step *step;

	/* After a tail call, one return is that of two functions. */
	if (call->tail_call)
		trace->nr = call->tail_call + 1;
	else if (item->hit.kind == HIT_RETURN)
		add_piece(trace, call, item);

	step = add_step(trace, STEP_RETURN, trace->steps[call->step].from, 0);
	step->other = call->step;
	step->result = item->hit.value;
	step->unimportant = item->hit.kind == HIT_UNIMPORTANT_RETURN;
	trace->steps[call->step].other = trace->nr - 1;

	if (call->item && role_of(step->from) == ROLE_TRAMPOLINE)
		call[-1].tail_call = trace->nr - 1;
}

/* Return: false if the log is not that of one whole call. */
bool trace_of(struct trace *trace, const union item *log, int nr)
{
	struct open_call open[MAX_NESTING];
	int depth = 0;

	*trace = (struct trace) {};

	for (int i = 0; i < nr; i += 1 + log[i].hit.nr) {
		const struct hit *hit = &log[i].hit;
		__u64 site = functions[hit->function].site;

		if (!ksym_at(site) || (i && !depth) || depth == MAX_NESTING)
			return false;

		if (hit->kind == HIT_ENTRY) {
			if (depth && !open[depth - 1].tail_call)
				add_piece(trace, &open[depth - 1], &log[i]);
			open[depth++] = (struct open_call) {
				i, trace->nr, site + convention.probe_size, 0
			};
			add_step(trace, STEP_ENTRY, hit->value, ksym_at(site)->addr);
			continue;
		}

		/* A probe misses a return while another BPF program runs on its CPU. */
		while (depth && open[depth - 1].item != (int)hit->entry)
			trace->steps[open[--depth].step].kind = STEP_BLIND;
		if (!depth)
			return false;

		add_return(trace, &open[--depth], &log[i]);
	}

	return trace->nr && !depth;
}

/* The call that begins with the step @entry. */
struct call call_at(const struct trace *trace, int entry)
{
	const struct step *step = &trace->steps[entry], *last = &trace->steps[step->other];

	return (struct call) {
		.function	= step->to,
		.first		= entry + 1,
		.end		= step->other,
		.probed		= true,
		.unimportant	= last->unimportant,
		.result		= last->result,
	};
}
