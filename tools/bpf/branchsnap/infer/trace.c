// SPDX-License-Identifier: GPL-2.0
/*
 * Joining the pieces in the log of a system call into a trace.
 *
 * A piece should reach back to the branch by which the tracer resumed the traced code after
 * the previous hit.  If it does not, the recorder was too short or an interrupt came, and
 * the trace gets a gap.
 */
#include "infer/strip.h"
#include "infer/trace.h"

#define MAX_NESTING	256
/* How many calls resume_at() may drop as an interrupt's, not counting their callees. */
#define MAX_INTRUDERS	32
#define MAX_CPUS	64

/* A call that has not returned yet. */
struct open_call {
	int hit, step;
	__u64 start;		/* where it resumes after its entry's hit */
	int tail_call;		/* the STEP_RETURN of its tail call, or 0 */
};

/* @trusted has a bit for each CPU whose pieces have all types of branch. */
struct joiner {
	const struct setting *setting;
	struct trace *trace;
	const struct hit *hit;
	const struct branch_entry *piece;
	__u64 trusted;
};

static struct step *add_step(struct trace *trace, int kind, __u64 from, __u64 to)
{
	trace->steps = grow(trace->steps, trace->nr, sizeof(*trace->steps));
	trace->steps[trace->nr] = (struct step) { .kind = kind, .from = from, .to = to };
	return &trace->steps[trace->nr++];
}

/*
 * A hardware event of another user can narrow the recorder's filter, and a snapshot does not
 * say so.  Missing calls, returns and jumps show as gaps, but a missing conditional branch
 * would pass for one that was not taken.  So trust only a CPU that has recorded one.
 */
static __u64 trusted_cpus(const struct image *image, const struct failure_chunk *failure)
{
	const struct branch_entry *piece = (const void *)(failure->hits + failure->nr_hits);
	__u64 trusted = 0;

	for (const struct hit *hit = failure->hits; hit < failure->hits + failure->nr_hits;
	     piece += hit++->nr)
		for (int i = 0; i < hit->nr && hit->cpu < MAX_CPUS && !(trusted >> hit->cpu & 1);
		     i++)
			if (flow_at(image, piece[i].from) == FLOW_JUMP &&
			    is_conditional(image, piece[i].from) &&
			    role_of(image, piece[i].to) != ROLE_INTERRUPT)
				trusted |= 1ULL << hit->cpu;

	return trusted;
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

static void add_piece(struct joiner *joiner, const struct open_call *call)
{
	bool trusted = joiner->hit->cpu < MAX_CPUS && joiner->trusted >> joiner->hit->cpu & 1;
	struct branch branches[MAX_SNAPSHOT];
	struct trace *trace = joiner->trace;
	int nr = strip(joiner->setting, joiner->piece, trusted ? joiner->hit->nr : 0, 0, branches);
	int first = nr;

	while (first && !(branches[first - 1].marks & IS_DETOUR))
		first--;

	/* The piece may begin in the thunk that the tracer has left through. */
	if (!first && nr && is_thunk(joiner->setting->image, branches->from) &&
	    resume_at(trace, call, branches->to))
		first = 1;
	else if (!first)
		add_step(trace, STEP_GAP, 0, 0);
	else if (!resume_at(trace, call, branches[first - 1].to))
		add_step(trace, STEP_BLIND, 0, branches[first - 1].to);

	trace->recorded |= nr;
	trace->filtered |= joiner->hit->nr && !trusted;
	for (int i = first; i < nr; i++)
		add_step(trace, STEP_BRANCH, branches[i].from, branches[i].to);
}

static void add_return(struct joiner *joiner, struct open_call *call, bool outermost)
{
	struct trace *trace = joiner->trace;
	struct step *step;

	/* After a tail call, one return is that of two functions. */
	if (call->tail_call && call->tail_call < trace->nr)
		trace->nr = call->tail_call + 1;
	else if (joiner->hit->kind == HIT_RETURN)
		add_piece(joiner, call);

	step = add_step(trace, STEP_RETURN, trace->steps[call->step].from, 0);
	step->other = call->step;
	step->result = joiner->hit->value;
	step->unimportant = joiner->hit->kind == HIT_UNIMPORTANT_RETURN;
	trace->steps[call->step].other = trace->nr - 1;

	if (!outermost && is_trampoline(joiner->setting->image, step->from))
		call[-1].tail_call = trace->nr - 1;
}

/* Return: false if the log is not that of one whole call.  Free the steps in either case. */
bool trace_of(struct trace *trace, const struct setting *setting,
	      const struct failure_chunk *failure)
{
	struct joiner joiner = {
		setting, trace, failure->hits, (const void *)(failure->hits + failure->nr_hits),
		trusted_cpus(setting->image, failure)
	};
	struct open_call open[MAX_NESTING];
	int depth = 0;

	*trace = (struct trace) {};

	for (int i = 0; i < (int)failure->nr_hits; i++, joiner.piece += joiner.hit++->nr) {
		const struct symbol *symbol = symbol_at(setting->image, joiner.hit->function);

		if (!symbol || (i && !depth) || depth == MAX_NESTING)
			return false;

		if (joiner.hit->kind == HIT_ENTRY) {
			if (depth && !open[depth - 1].tail_call)
				add_piece(&joiner, &open[depth - 1]);
			open[depth++] = (struct open_call) {
				i, trace->nr, symbol->addr + symbol->about->resume, 0
			};
			add_step(trace, STEP_ENTRY, joiner.hit->value, symbol->addr);
			continue;
		}

		/* A probe misses a return while another BPF program runs on its CPU. */
		while (depth && open[depth - 1].hit != (int)joiner.hit->entry)
			trace->steps[open[--depth].step] = (struct step) { .kind = STEP_BLIND };
		if (!depth--)
			return false;

		add_return(&joiner, &open[depth], !depth);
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
		.has_result	= last->result != RESULT_LARGE,
		.unimportant	= last->unimportant,
		.result		= last->result,
	};
}

static __u64 mix(__u64 hash, __u64 number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Failures with one fingerprint have one verdict.  Interrupts in the tracer do not change it. */
__u64 fingerprint_of(const struct setting *setting, const struct failure_chunk *failure)
{
	struct trace trace;
	__u64 hash = trace_of(&trace, setting, failure);

	hash = mix(mix(mix(hash, failure->state), trace.filtered), failure->result);
	for (struct step *step = trace.steps; step < trace.steps + trace.nr; step++)
		hash = mix(mix(mix(mix(hash, step->kind | step->unimportant << 8), step->from),
			       step->to), step->result);

	free(trace.steps);
	return hash;
}
