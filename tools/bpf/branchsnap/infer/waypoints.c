// SPDX-License-Identifier: GPL-2.0
/*
 * Picking one call's waypoints out of a trace: its own branches, and the calls that it made.
 */
#include "infer/strip.h"
#include "infer/trace.h"

/* With more waypoints than this, only a loop's first turns and its last are kept. */
#define LONG_VISIT	512
#define KEPT_TURNS	4

struct builder {
	const struct image *image;
	const struct trace *trace;
	struct visit *visit;
	struct waypoint next;	/* @from is set while control is outside the function */
	int left_at;		/* the step at which control left it */
};

int add_call(struct visit *visit, struct call call)
{
	const struct symbol *symbol = symbol_at(visit->inquiry->image, call.function);

	call.has_no_errno = symbol && (symbol->about->kind == RESULT_UNSIGNED ||
				       symbol->about->kind == RESULT_NONE);
	visit->calls = grow(visit->calls, visit->nr_calls, sizeof(call));
	visit->calls[visit->nr_calls] = call;
	return visit->nr_calls++;
}

static void shorten_loop(struct visit *visit)
{
	const struct waypoint *last = &visit->points[visit->nr_points - 1];
	int turns = 0;

	visit->inquiry->budget -= visit->nr_points / 64;
	for (struct waypoint *point = visit->points; point < last; point++) {
		if (point->kind == AT_BRANCH && point->from == last->from &&
		    point->to == last->to && ++turns == KEPT_TURNS) {
			point->step = last->step;
			point->shortened = true;
			visit->nr_points = point - visit->points + 1;
			return;
		}
	}
}

static void add_point(struct builder *builder, int kind, __u64 from, __u64 to, int step, int call)
{
	struct visit *visit = builder->visit;

	visit->points = grow(visit->points, visit->nr_points, sizeof(*visit->points));
	visit->points[visit->nr_points++] = (struct waypoint) {
		kind, from, to, builder->next.straight, builder->next.blind, false, false,
		step, call
	};

	if (kind == AT_BRANCH && visit->nr_points > LONG_VISIT)
		shorten_loop(visit);
	builder->next = (struct waypoint) { .straight = true };
}

/* If control had left the function, the trace lacks its return there.  Mark that as a gap. */
static void lose_track(struct builder *builder)
{
	__u64 from = builder->next.from;

	if (from) {
		add_point(builder, AT_PLACE, from, from, builder->left_at, -1);
		builder->next.straight = false;
		builder->next.blind = true;
	}
}

/* The function was at @addr, but it is not known how it came there. */
static void turn_up_at(struct builder *builder, __u64 addr, int step)
{
	lose_track(builder);
	builder->next.straight = false;
	add_point(builder, AT_PLACE, addr, addr, step, -1);
}

static void return_from(struct builder *builder, const struct insn *insn, struct call call,
			int step)
{
	if (builder->next.from != insn->addr) {
		lose_track(builder);
		builder->next.straight = false;
	}

	call.site = insn->addr;
	add_point(builder, AT_CALL, insn->addr, builder->next.to ?: insn->target, step,
		  add_call(builder->visit, call));
}

/* The function with no probe that was called at @target, and has returned in the step @last. */
static struct call unprobed_call(const struct builder *builder, __u64 target, int last)
{
	const struct visit *visit = builder->visit;
	const struct step *step = &builder->trace->steps[last];
	const struct symbol *symbol = symbol_at(builder->image, target ?: builder->next.to);
	int first = visit->nr_points ? visit->points[visit->nr_points - 1].step : visit->call.first;

	/* If the call was lost, the function that has returned is the only one that is known. */
	if ((!symbol || !symbol->code) && step->kind == STEP_BRANCH &&
	    role_of(builder->image, step->from) == ROLE_CODE)
		symbol = symbol_at(builder->image, step->from);

	return (struct call) {
		.function	= symbol ? symbol->addr : 0,
		.first		= builder->next.from ? builder->left_at : first,
		.end		= last + 1,
	};
}

/* The call in the function that returns to @addr, or NULL. */
static const struct insn *call_before(const struct builder *builder, __u64 addr)
{
	const struct insn *insn = insn_over(builder->visit->function, addr - 1);

	return insn && insn->addr + insn->size == addr && insn->flow == FLOW_CALL ? insn : NULL;
}

/*
 * The step @at branches into the function from outside.  It may be a call of the function,
 * or a return from an interrupt, from a fault or from a callee that has no probe.
 */
static void arrive(struct builder *builder, int at)
{
	const struct step *step = &builder->trace->steps[at];
	bool interrupted = flow_at(builder->image, step->from) == FLOW_END_INTERRUPT;
	const struct insn *call = call_before(builder, step->to);

	if (!builder->visit->call.probed && !interrupted && is_entrance(builder->image, step->to)) {
		/* The function is entered again, so the waypoints so far are an earlier call's. */
		builder->visit->nr_points = 0;
		builder->next = (struct waypoint) { .straight = true };
	} else if (interrupted && builder->next.from == step->to) {
		builder->next.from = 0;
		builder->next.to = 0;
	} else if (interrupted && builder->next.from &&
		   role_of(builder->image, builder->next.to) == ROLE_INTERRUPT) {
		add_point(builder, AT_EXCEPTION, builder->next.from, step->to, at, -1);
	} else if (!interrupted && call) {
		return_from(builder, call, unprobed_call(builder, call->target, at), at);
	} else {
		builder->visit->interrupted |= interrupted;
		turn_up_at(builder, step->to, at);
	}
}

static void take_branch(struct builder *builder, int at)
{
	const struct step *step = &builder->trace->steps[at];
	const struct insn *insn = insn_in(builder->visit->function, step->from);
	bool to_here = insn_in(builder->visit->function, step->to);

	if (!insn) {
		if (to_here)
			arrive(builder, at);
		return;
	}

	/* A no-op takes a branch if a static key has flipped since its code was read. */
	lose_track(builder);
	if (to_here && (insn->flow == FLOW_JUMP || insn->nop)) {
		add_point(builder, AT_BRANCH, step->from, step->to, at, -1);
	} else {
		builder->next.from = step->from;
		builder->next.to = step->to;
		builder->left_at = at;
	}
}

static void take_call(struct builder *builder, int at, int *tail_call)
{
	const struct step *step = &builder->trace->steps[at];
	const struct insn *call = call_before(builder, step->from);
	struct visit *visit = builder->visit;

	if (call && !step->is_tail_call)
		return_from(builder, call, call_at(builder->trace, at), step->other + 1);
	else if (step->other == visit->call.end - 1 &&
		 ((!visit->call.probed && !visit->call.alone) || step->is_tail_call))
		*tail_call = at;
	else if (!builder->next.from)
		visit->interrupted = true;
}

static void watch(struct visit *visit, const struct insn *insn)
{
	if (!visit->watched)
		visit->watched = must(calloc(visit->function->nr_insns, 1));
	visit->watched[insn - visit->function->insns] = WATCHED;
	visit->inquiry->trace->watched = true;
}

static void take_fork(struct builder *builder, int at)
{
	const struct step *step = &builder->trace->steps[at];
	struct visit *visit = builder->visit;
	const struct insn *insn = insn_in(visit->function, step->from);

	if (!insn || (!visit->call.probed && !visit->call.alone) ||
	    (!insn->condition.flags && !insn_in(visit->function, step->to)))
		return;

	/* The recorder may show the kprobe's exception. */
	if (builder->next.from != insn->addr)
		lose_track(builder);
	add_point(builder, AT_FORK, insn->addr,
		  !insn->condition.flags ? step->to : step->result ? insn->target : 0, at, -1);
	visit->points[visit->nr_points - 1].taken = step->result;
	builder->next.straight = false;
	watch(visit, insn);
}

/* Has the recorder any branch of this visit's function? */
static bool has_branches(const struct builder *builder)
{
	const struct visit *visit = builder->visit;

	for (int i = visit->call.first; builder->trace->recorded && i < visit->call.end; i++) {
		const struct step *step = &builder->trace->steps[i];

		if (step->kind == STEP_BRANCH &&
		    (insn_in(visit->function, step->from) || insn_in(visit->function, step->to)))
			return true;
	}

	return false;
}

/* Find the last @call that a probe has seen @insn make, in a visit that is adrift. */
bool call_from(struct visit *visit, const struct insn *insn, struct call *call)
{
	const struct trace *trace = visit->inquiry->trace;
	int first = trace->flat ? 0 : visit->call.first;

	visit->inquiry->budget -= (visit->call.end - first) / 16;
	for (int i = visit->call.end; insn->flow == FLOW_CALL && i-- > first;) {
		const struct step *step = &trace->steps[i];

		if (step->kind == STEP_ENTRY && !step->is_tail_call &&
		    step->from == insn->addr + insn->size) {
			*call = call_at(trace, i);
			call->site = insn->addr;
			return true;
		}
	}

	return false;
}

/*
 * Find the @callee at the step @entry of @call.  Return: false if it is no part of that.  The steps
 * of a call without a probe may include the other calls that its caller has made.
 */
bool call_beneath(const struct inquiry *inquiry, const struct call *call, int entry,
		  struct call *callee)
{
	__u64 from = inquiry->trace->steps[entry].from;
	struct insn site;

	*callee = call_at(inquiry->trace, entry);
	callee->site = from - 1;
	return call->probed || !same_function(inquiry->image, call->site, from - 1) ||
	       !insn_before(inquiry->image, from, &site) || site.addr == call->site;
}

/* @entry is the step at which a probed function was entered for a tail call, or 0. */
static void end_visit(struct builder *builder, int entry)
{
	struct visit *visit = builder->visit;
	const struct insn *insn = insn_in(visit->function, builder->next.from);
	struct call call = entry ? call_at(builder->trace, entry) : (struct call) {};

	if (!insn || (insn->flow != FLOW_RETURN && insn->flow != FLOW_JUMP)) {
		lose_track(builder);
		builder->next.straight = false;
	} else if (insn->flow == FLOW_JUMP &&
		   !same_function(builder->image, call.function, builder->next.to)) {
		/* A function without a probe may have made a tail call of its own. */
		call = unprobed_call(builder, builder->next.to, visit->call.end - 1);
	}

	call.site = builder->next.from;
	add_point(builder, AT_END, builder->next.from, builder->next.to, visit->call.end,
		  call.end ? add_call(visit, call) : -1);
}

/* A call of a sink has left its return address, but a jump there has not. */
static void end_in_sink(struct builder *builder)
{
	const struct step *sink = builder->visit->call.sink;
	const struct insn *site = call_before(builder, sink->from);
	const struct insn *last = insn_in(builder->visit->function, builder->next.from);

	if (!last || !same_function(builder->image, sink->to, last->target)) {
		lose_track(builder);
		builder->next.straight = false;
		builder->next.from = site ? site->addr : 0;
	}

	add_point(builder, AT_END, builder->next.from, sink->to, builder->visit->call.end, -1);
}

void visit_of(struct visit *visit, struct inquiry *inquiry, const struct call *call)
{
	struct builder builder = {
		.image = inquiry->image, .trace = inquiry->trace, .visit = visit,
		.next.straight = call->probed
	};
	int tail_call = 0;

	*visit = (struct visit) {
		.inquiry = inquiry, .function = function_at(inquiry, call->function), .call = *call
	};

	/* The kernel runs no probe in some places, as where bpf() updates a map. */
	visit->missed = !call->probed && visit->function->nr_parts &&
			visit->function->parts[0]->about->flags & SYMBOL_PROBED;
	visit->adrift = !call->probed && !call->alone && !has_branches(&builder);

	for (int i = 0; call->alone && i < builder.trace->armed.nr; i++)
		if (insn_in(visit->function, builder.trace->armed.addrs[i]))
			watch(visit, insn_in(visit->function, builder.trace->armed.addrs[i]));

	for (int i = call->first; !visit->adrift && i < call->end && --inquiry->budget > 0; i++) {
		const struct step *step = &builder.trace->steps[i];

		if (step->kind == STEP_BRANCH) {
			take_branch(&builder, i);
		} else if (step->kind == STEP_ENTRY) {
			take_call(&builder, i, &tail_call);
			i = step->other;
		} else if (step->kind == STEP_FORK) {
			take_fork(&builder, i);
		} else {
			/* In a callee or an interrupt, a gap hides nothing of this function's. */
			builder.next.straight &= !!builder.next.from;
			builder.next.blind |= step->kind == STEP_BLIND;
			if (step->kind == STEP_BLIND && insn_in(visit->function, step->to))
				turn_up_at(&builder, step->to, i);
		}
	}

	/* Whatever it has called is a guess, and so is a fault. */
	for (int i = call->first; visit->adrift && i < call->end; i++) {
		builder.next.blind |= builder.trace->steps[i].kind == STEP_BLIND;
		visit->interrupted |= builder.trace->steps[i].kind == STEP_ENTRY;
	}

	if (call->sink)
		end_in_sink(&builder);
	else
		end_visit(&builder, tail_call);
}

void free_visit(struct visit *visit)
{
	free(visit->watched);
	free(visit->points);
	free(visit->calls);
}
