// SPDX-License-Identifier: GPL-2.0
/*
 * Picking one call's route out of a trace: its own branches, and the calls that it made.
 */
#include "explain.h"

/* On a route longer than this, only a loop's first turns and its last are kept. */
#define LONG_ROUTE	512
#define KEPT_TURNS	4

struct builder {
	struct route *route;
	struct waypoint next;	/* @from is set while control is outside the function */
	int left_at;		/* the step at which control left it */
};

int add_call(struct route *route, struct call call)
{
	route->calls = grow(route->calls, route->nr_calls, sizeof(call));
	route->calls[route->nr_calls] = call;
	return route->nr_calls++;
}

static void shorten_loop(struct route *route)
{
	const struct waypoint *last = &route->points[route->nr_points - 1];
	int turns = 0;

	for (struct waypoint *point = route->points; point < last; point++) {
		if (point->kind == WAY_BRANCH && point->from == last->from &&
		    point->to == last->to && ++turns == KEPT_TURNS) {
			point->step = last->step;
			point->shortened = true;
			route->nr_points = point - route->points + 1;
			return;
		}
	}
}

static void add_point(struct builder *builder, int kind, __u64 from, __u64 to, int step, int call)
{
	struct route *route = builder->route;

	route->points = grow(route->points, route->nr_points, sizeof(*route->points));
	route->points[route->nr_points++] = (struct waypoint) {
		kind, from, to, builder->next.straight, builder->next.blind, false, step, call
	};

	if (kind == WAY_BRANCH && route->nr_points > LONG_ROUTE)
		shorten_loop(route);
	builder->next = (struct waypoint) { .straight = true };
}

/* If control had left the function, the trace lacks its return there.  Mark that as a gap. */
static void lose_track(struct builder *builder)
{
	__u64 from = builder->next.from;

	if (from) {
		add_point(builder, WAY_PLACE, from, from, builder->left_at, -1);
		builder->next.straight = false;
		builder->next.blind = true;
	}
}

static int last_step(const struct route *route)
{
	return route->nr_points ? route->points[route->nr_points - 1].step : route->call.first;
}

static void return_from(struct builder *builder, const struct insn *insn, struct call call,
			int step)
{
	if (builder->next.from != insn->addr) {
		lose_track(builder);
		builder->next.straight = false;
	}

	call.site = insn->addr;
	add_point(builder, WAY_CALL, insn->addr, builder->next.to ?: insn->target, step,
		  add_call(builder->route, call));
}

/* The function with no probe that has returned in the step @last.  It was called at @target. */
static struct call unprobed_call(const struct builder *builder, __u64 target, int last)
{
	const struct route *route = builder->route;
	const struct step *step = &route->trace->steps[last];
	const struct ksym *ksym = step->kind == STEP_BRANCH ? ksym_at(step->from) : NULL;

	/* After a tail call, the function that returns is not the one that was called. */
	if (ksym && ksym_role(ksym) == ROLE_CODE && !same_function(ksym->addr, target))
		target = ksym->addr;

	return (struct call) {
		.function	= ksym_at(target) ? ksym_at(target)->addr : 0,
		.first		= builder->next.from ? builder->left_at : last_step(route),
		.end		= last + 1,
	};
}

/*
 * The step @at branches into the function from outside.  It may be a call of the function,
 * or a return from an interrupt, from a fault or from a callee that has no probe.
 */
static void arrive(struct builder *builder, int at)
{
	const struct step *step = &builder->route->trace->steps[at];
	struct insn source, before, left;
	bool interrupted = insn_at(step->from, &source) && source.flow == FLOW_END_INTERRUPT;

	if (is_entrance(step->to) && !interrupted && !builder->route->call.probed) {
		/* The function is entered again, so the waypoints so far are an earlier call's. */
		builder->route->nr_points = 0;
		builder->next = (struct waypoint) { .straight = true };
	} else if (interrupted && builder->next.from == step->to) {
		builder->next.from = 0;
		builder->next.to = 0;
	} else if (interrupted && insn_at(builder->next.from, &left) &&
		   role_of(builder->next.to) == ROLE_INTERRUPT) {
		add_point(builder, WAY_EXCEPTION, builder->next.from, step->to, at, -1);
	} else if (!interrupted && !is_resumption(&(struct branch) { step->from, step->to, 0 }) &&
		   insn_before(step->to, &before) && before.flow == FLOW_CALL) {
		return_from(builder, &before, unprobed_call(builder, before.target, at), at);
	} else {
		builder->route->interrupted |= interrupted;
		lose_track(builder);
		builder->next.straight = false;
		add_point(builder, WAY_PLACE, step->to, step->to, at, -1);
	}
}

static void take_branch(struct builder *builder, int at)
{
	const struct step *step = &builder->route->trace->steps[at];
	__u64 function = builder->route->call.function;
	bool to_here = same_function(function, step->to);
	struct insn insn;

	if (!same_function(function, step->from)) {
		if (to_here)
			arrive(builder, at);
		return;
	}

	lose_track(builder);
	if (to_here && insn_at(step->from, &insn) && insn.flow == FLOW_JUMP) {
		add_point(builder, WAY_BRANCH, step->from, step->to, at, -1);
	} else {
		builder->next.from = step->from;
		builder->next.to = step->to;
		builder->left_at = at;
	}
}

static void end_route(struct builder *builder, int tail_call)
{
	struct route *route = builder->route;
	struct insn insn;

	if (!insn_at(builder->next.from, &insn) ||
	    (insn.flow != FLOW_RETURN && insn.flow != FLOW_JUMP)) {
		lose_track(builder);
		builder->next.straight = false;
	} else if (insn.flow == FLOW_JUMP && tail_call < 0) {
		tail_call = add_call(route, unprobed_call(builder, builder->next.to,
							  route->call.end - 1));
	}

	if (tail_call >= 0)
		route->calls[tail_call].site = builder->next.from;
	add_point(builder, WAY_END, builder->next.from, builder->next.to, route->call.end,
		  tail_call);
}

void route_of(struct route *route, const struct trace *trace, const struct call *call)
{
	struct builder builder = { .route = route, .next.straight = call->probed };
	int tail_call = -1;
	struct insn insn;

	*route = (struct route) { .trace = trace, .call = *call };

	for (int i = call->first; i < call->end; i++) {
		const struct step *step = &trace->steps[i];

		if (step->kind == STEP_BRANCH) {
			take_branch(&builder, i);
		} else if (step->kind != STEP_ENTRY) {
			/* In a callee or an interrupt, a gap hides nothing of this function's. */
			builder.next.straight &= !!builder.next.from;
			builder.next.blind |= step->kind == STEP_BLIND;
		} else if (same_function(call->function, step->from - 1) &&
			   insn_before(step->from, &insn)) {
			return_from(&builder, &insn, call_at(trace, i), step->other + 1);
		} else if (call->probed && step->other == call->end - 1 &&
			   role_of(step->from) == ROLE_TRAMPOLINE) {
			tail_call = add_call(route, call_at(trace, i));
		} else if (!builder.next.from) {
			route->interrupted = true;
		}

		if (step->kind == STEP_ENTRY)
			i = step->other;
	}

	end_route(&builder, tail_call);
}

void free_route(struct route *route)
{
	free(route->points);
	free(route->calls);
}
