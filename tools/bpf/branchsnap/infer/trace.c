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

/* How many calls resume_at() may drop as an interrupt's, not counting their callees. */
#define MAX_INTRUDERS	32
#define MAX_CPUS	64
/* How many of a function's calls are looked at for one without a probe. */
#define MAX_LINKS	256

/* A call that has not returned yet. */
struct open_call {
	int hit, step;
	__u64 function;
	__u64 start;		/* where it resumes after its entry's hit */
	int tail_call;		/* the STEP_RETURN of its tail call, or 0 */
	int fork;		/* for the handler of a fork's probe, the step after that fork */
};

/*
 * @trusted has a bit for each CPU whose pieces have all types of branch.  The piece @after_fork
 * is of no use, as the kprobe has taken the place of that instruction.
 */
struct joiner {
	const struct setting *setting;
	struct trace *trace;
	const struct hit *hit;
	const struct branch_entry *piece;
	__u64 trusted;
	bool after_fork;
};

struct step *add_step(struct trace *trace, int kind, __u64 from, __u64 to)
{
	trace->steps = grow(trace->steps, trace->nr, sizeof(*trace->steps));
	trace->steps[trace->nr] = (struct step) { .kind = kind, .from = from, .to = to };
	return &trace->steps[trace->nr++];
}

/* @hit is not the last of its log. */
void add_entry(struct trace *trace, const struct image *image, const struct hit *hit)
{
	struct step *step = add_step(trace, STEP_ENTRY, hit->value, hit->function);

	step->is_tail_call = is_trampoline(image, hit->value);
	step->arguments = hit[1].kind >= HIT_ARGUMENT ? hit + 1 : NULL;
}

/* End the call that has begun with the step @entry. */
struct step *add_return(struct trace *trace, int entry, __s64 result)
{
	struct step *step = add_step(trace, STEP_RETURN, trace->steps[entry].from, 0);

	step->other = entry;
	step->result = result;
	trace->steps[entry].other = trace->nr - 1;
	return step;
}

void note_armed(struct trace *trace, const struct hit *hit)
{
	if (trace->armed.nr < MAX_BREAKPOINTS)
		trace->armed.addrs[trace->armed.nr++] = hit->function;
}

/* Is @fork in @function, or in a callee of that which has no probe? */
bool has_fork_of(const struct image *image, __u64 function, __u64 fork)
{
	const struct symbol_chunk *about = symbol_at(image, function)->about;
	bool probed = symbol_at(image, fork)->about->flags & SYMBOL_TRACEABLE;

	for (__u32 i = 0; !probed && i < about->nr_links && i < MAX_LINKS; i++)
		if (same_function(image, fork, about->links[i].target))
			return true;

	return same_function(image, function, fork);
}

void add_fork(struct trace *trace, const struct hit *hit)
{
	add_step(trace, STEP_GAP, 0, 0);
	if (hit->entry >= FORK_UNSURE)
		return;

	add_step(trace, STEP_FORK, hit->function, hit->value)->result = hit->entry;
	trace->watched = true;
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
	int nr = strip(joiner->setting, joiner->piece,
		       trusted && !joiner->after_fork ? joiner->hit->nr : 0, joiner->hit->function,
		       branches);
	int first = nr;

	joiner->after_fork = false;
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

static void take_return(struct joiner *joiner, struct open_call *call, bool outermost)
{
	struct trace *trace = joiner->trace;

	if (call->fork) {
		trace->nr = call->fork;
		joiner->after_fork = true;
		return;
	}

	/* After a tail call, one return is that of two functions. */
	if (call->tail_call && call->tail_call < trace->nr)
		trace->nr = call->tail_call + 1;
	else if (joiner->hit->kind == HIT_RETURN)
		add_piece(joiner, call);

	add_return(trace, call->step, joiner->hit->value)->unimportant =
		joiner->hit->kind == HIT_UNIMPORTANT_RETURN;
	if (!outermost && trace->steps[call->step].is_tail_call)
		call[-1].tail_call = trace->nr - 1;
}

/* The innermost of the @depth calls that are @open may be the kprobe's handlers.  Drop those. */
static void take_fork(struct joiner *joiner, struct open_call *open, int depth)
{
	struct trace *trace = joiner->trace;
	int own = depth;

	if (joiner->hit->entry == FORK_ARMED)
		return note_armed(trace, joiner->hit);

	while (own && (open[own - 1].fork ||
		       !has_fork_of(joiner->setting->image, open[own - 1].function,
				    joiner->hit->function)))
		own--;

	joiner->after_fork = true;
	if (!own)
		return;
	if (own < depth)
		trace->nr = open[own].fork ?: open[own].step;

	add_fork(trace, joiner->hit);
	for (; own < depth; own++)
		open[own].fork = trace->nr;
}

/* Return: false if the log is not that of one whole call.  Free the steps in either case. */
bool trace_of(struct trace *trace, const struct setting *setting,
	      const struct failure_chunk *failure)
{
	struct joiner joiner = {
		setting, trace, failure->hits, (const void *)(failure->hits + failure->nr_hits),
		trusted_cpus(setting->image, failure), false
	};
	const struct step blind = { .kind = STEP_BLIND };
	struct open_call open[MAX_NESTING];
	int depth = 0;

	*trace = (struct trace) {};
	if (!failure->nr_hits || failure->hits->kind != HIT_ENTRY || failure->end == END_STACK ||
	    failure->hits[failure->nr_hits - 1].kind != HIT_RETURN)
		return false;
	if (setting->flat)
		return nest_flat_log(trace, setting->image, failure);

	for (int i = 0; i < (int)failure->nr_hits; i++, joiner.piece += joiner.hit++->nr) {
		const struct symbol *symbol = symbol_at(setting->image, joiner.hit->function);

		if (!symbol || (i && !depth) || depth == MAX_NESTING)
			return false;

		if (joiner.hit->kind >= HIT_ARGUMENT)
			continue;

		if (failure->end >= END_PASSES && i == (int)failure->nr_hits - 1) {
			trace->sink = open[depth - 1].step;
			while (depth)
				add_return(trace, open[--depth].step, RESULT_LARGE)->unseen = true;
			break;
		}

		if (joiner.hit->kind == HIT_FORK) {
			take_fork(&joiner, open, depth);
			continue;
		}

		if (joiner.hit->kind == HIT_ENTRY) {
			if (depth && !open[depth - 1].tail_call && !open[depth - 1].fork)
				add_piece(&joiner, &open[depth - 1]);
			open[depth++] = (struct open_call) {
				i, trace->nr, symbol->addr,
				symbol->addr + symbol->about->resume, 0, 0
			};
			add_entry(trace, setting->image, joiner.hit);
			if (!i && failure->end == END_REACHES)
				add_step(trace, STEP_BLIND, 0, 0);
			continue;
		}

		/* A probe misses a return while another BPF program runs on its CPU. */
		while (depth && open[depth - 1].hit != (int)joiner.hit->entry)
			if (!open[--depth].fork)
				trace->steps[open[depth].step] = blind;
		if (!depth--)
			return false;

		take_return(&joiner, &open[depth], !depth);
	}

	trace->full = trace->recorded && setting->held;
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
		.returned	= !last->unseen,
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
	hash = mix(mix(hash, failure->via), failure->end);
	for (const char *at = find_fact(facts_of(failure), FACT_MESSAGE); at && *at; at++)
		hash = mix(hash, *at);
	for (__u32 i = 0; failure->end == END_STACK && i < failure->nr_hits; i++)
		hash = mix(hash, failure->hits[i].value);
	for (int i = 0; i < trace.armed.nr; i++)
		hash = mix(hash, trace.armed.addrs[i]);
	for (struct step *step = trace.steps; step < trace.steps + trace.nr; step++) {
		hash = mix(mix(mix(mix(hash, step->kind | step->unimportant << 8), step->from),
			       step->to), step->result);
		for (const struct hit *hit = step->arguments; hit && hit->kind >= HIT_ARGUMENT;
		     hit++)
			hash = mix(mix(hash, hit->entry), hit->value);
	}

	free(trace.steps);
	return hash;
}
