// SPDX-License-Identifier: GPL-2.0
/*
 * Making a trace of a flat log, which has the entries of functions but hardly any return.
 *
 * A call has ended once the stack is back at its depth, or once a function outside it makes a
 * call or passes a fork.  Neither shows between a call and a later one that is made by a function
 * without a probe.  So that may end up inside the former, where it counts as an interrupt's.
 */
#include "infer/strip.h"
#include "infer/trace.h"

/* How many bytes of code may be decoded for one log. */
#define BUDGET	(64 << 20)

struct nest {
	const struct image *image;
	struct trace *trace;
	struct {
		int step;
		__u32 stack;
		bool recursive;
	} open[MAX_NESTING];
	int depth;
	long budget;
};

static const struct step *entry_of(const struct nest *nest, int depth)
{
	return &nest->trace->steps[nest->open[depth].step];
}

/* End the innermost call.  Nothing tells whose the forks of a function are while it runs twice. */
static struct step *end_call(struct nest *nest, __s64 result)
{
	struct trace *trace = nest->trace;
	int entry = nest->open[--nest->depth].step;
	bool unclear = trace->watched && nest->open[nest->depth].recursive;

	for (int i = entry; unclear && i < trace->nr; i++)
		if (trace->steps[i].kind == STEP_FORK &&
		    same_function(nest->image, trace->steps[entry].to, trace->steps[i].from))
			trace->steps[i].kind = STEP_GAP;

	if (trace->steps[trace->nr - 1].kind != STEP_RETURN ||
	    !trace->steps[trace->steps[trace->nr - 1].other].is_tail_call)
		add_step(trace, STEP_GAP, 0, 0);
	return add_return(trace, entry, result);
}

static void keep_open(struct nest *nest, int depth)
{
	while (nest->depth > depth)
		end_call(nest, RESULT_LARGE)->unseen = true;
}

/* How many calls are open up to the innermost one of the function that has @addr, or 0. */
static int depth_of(const struct nest *nest, __u64 addr)
{
	int depth = nest->depth;

	while (depth && !same_function(nest->image, entry_of(nest, depth - 1)->to, addr))
		depth--;

	return depth;
}

/* Could @function have ended in a jump to @target, perhaps by way of one without a probe? */
static bool may_jump_to(const struct image *image, __u64 function, __u64 target)
{
	const struct symbol *symbol = symbol_at(image, function), *next;
	struct insn insn;

	for (__u64 at = function; at < symbol->end && insn_at(image, at, &insn); at += insn.size) {
		if (insn.flow != FLOW_JUMP || same_function(image, function, insn.target))
			continue;

		next = symbol_at(image, insn.target);
		if (!next || next->addr == target || !(next->about->flags & SYMBOL_PROBED))
			return true;
	}

	return false;
}

/* @hit has the stack and the return address of the @last call.  So has a loop's next call. */
static bool is_tail_call(struct nest *nest, const struct step *last, const struct hit *hit)
{
	const struct symbol *caller = symbol_at(nest->image, hit->value - 1);
	const struct step *first = last;
	struct insn call;

	for (int i = nest->depth - 1; i && first->is_tail_call; i--)
		first = entry_of(nest, i - 1);
	if (hit->function == first->to)
		return false;

	nest->budget -= symbol_at(nest->image, last->to)->about->size;
	nest->budget -= caller ? caller->about->size : 0;
	return (insn_before(nest->image, hit->value, &call) &&
		same_function(nest->image, first->to, call.target)) ||
	       may_jump_to(nest->image, last->to, hit->function);
}

/* Return: false if the calls are nested too deeply, or take too long to sort out. */
static bool take_entry(struct nest *nest, const struct hit *hit)
{
	bool tail_call = false;
	int depth = nest->depth;

	while (depth > 1 && nest->open[depth - 1].stack > hit->entry)
		keep_open(nest, --depth);

	if (depth && nest->open[depth - 1].stack == hit->entry)
		tail_call = is_trampoline(nest->image, hit->value) ||
			    (entry_of(nest, depth - 1)->from == hit->value &&
			     is_tail_call(nest, entry_of(nest, depth - 1), hit));
	while (!tail_call && depth > 1 && nest->open[depth - 1].stack == hit->entry)
		keep_open(nest, --depth);

	if (!tail_call)
		keep_open(nest, depth_of(nest, hit->value - 1) ?: depth);
	if (nest->depth == MAX_NESTING || nest->budget < 0)
		return false;

	depth = depth_of(nest, hit->function);
	if (depth)
		nest->open[depth - 1].recursive = true;
	if (nest->depth)
		add_step(nest->trace, STEP_GAP, 0, 0);

	nest->open[nest->depth].step = nest->trace->nr;
	nest->open[nest->depth].stack = hit->entry;
	nest->open[nest->depth++].recursive = false;
	add_entry(nest->trace, nest->image, hit);
	nest->trace->steps[nest->trace->nr - 1].is_tail_call |= tail_call;
	return true;
}

static void take_fork(struct nest *nest, const struct hit *hit)
{
	int depth = nest->depth;

	while (depth && !has_fork_of(nest->image, entry_of(nest, depth - 1)->to, hit->function))
		depth--;

	if (depth) {
		keep_open(nest, depth);
		add_fork(nest->trace, hit);
	}
}

/* As trace_of(), for a log that begins with an entry and ends with a return. */
bool nest_flat_log(struct trace *trace, const struct image *image,
		   const struct failure_chunk *failure)
{
	const struct hit *last = &failure->hits[failure->nr_hits - 1];
	struct nest nest = { .image = image, .trace = trace, .budget = BUDGET };

	trace->flat = true;
	for (const struct hit *hit = failure->hits; hit < last; hit++) {
		if (!symbol_at(image, hit->function) ||
		    (hit->kind == HIT_ENTRY && !take_entry(&nest, hit)))
			return false;

		if (hit == failure->hits && failure->end == END_REACHES)
			add_step(trace, STEP_BLIND, 0, 0);
		if (hit->kind == HIT_FORK && hit->entry == FORK_ARMED)
			note_armed(trace, hit);
		else if (hit->kind == HIT_FORK)
			take_fork(&nest, hit);
	}

	if (failure->end >= END_PASSES)
		trace->sink = nest.open[nest.depth - 1].step;
	keep_open(&nest, 1);
	end_call(&nest, last->value);
	return true;
}
