// SPDX-License-Identifier: GPL-2.0
/*
 * The calls on a path: which it can have made unseen, and what goes into them and comes out.
 */
#include "infer/graph.h"

enum callee_kind callee_kind(const struct image *image, const struct insn *insn)
{
	const struct symbol *callee = symbol_at(image, insn->target);

	if (callee && callee->about->role == ROLE_SAVES_REGISTERS)
		return CALLEE_SAVES_ALL;

	return callee && !(callee->about->flags & SYMBOL_TRACEABLE) ? CALLEE_UNSEEN :
								      CALLEE_COMPILED;
}

/* May a path do something that a gap seldom hides? */
bool allow_unlikely(struct graph *graph)
{
	graph->strained = true;
	return !graph->strict;
}

/* Can the code go from @call to another of its target, with no call between that has a probe? */
static bool may_call_again(const struct visit *visit, const struct insn *call)
{
	const struct image *image = visit->inquiry->image;
	const struct function *function = visit->function;
	const struct insn **todo = must(calloc(2 * function->nr_insns + 1, sizeof(*todo)));
	bool *seen = must(calloc(function->nr_insns, sizeof(*seen))), found = false;
	int nr = 0;

	if (call->flow == FLOW_CALL || is_branch(call))
		todo[nr++] = insn_in(function, call->addr + call->size);

	while (nr && !found) {
		const struct insn *insn = todo[--nr];
		const struct symbol *callee;

		if (!insn || seen[insn - function->insns])
			continue;

		seen[insn - function->insns] = true;
		visit->inquiry->budget--;
		found = insn->target == call->target || (insn->flow == FLOW_JUMP && !insn->target);
		callee = insn->flow == FLOW_CALL ? symbol_at(image, insn->target) : NULL;
		if (insn->flow == FLOW_JUMP)
			todo[nr++] = insn_in(function, insn->target);
		if (insn->flow == FLOW_NEXT || is_branch(insn) ||
		    (insn->flow == FLOW_CALL && !(callee && callee->about->flags & SYMBOL_PROBED)))
			todo[nr++] = insn_in(function, insn->addr + insn->size);
	}

	free(seen);
	free(todo);
	return found;
}

/*
 * Is the call at @state the only one of its function between two waypoints?  Then all that shows
 * of that function there is this call's.  This matters most for the body of a system call, which
 * is an "inline" function, and in many kernels has no probe.
 */
static bool is_alone(const struct visit *visit, const struct state *state)
{
	const struct image *image = visit->inquiry->image;
	const struct function *function = visit->function;
	__u64 target = state->insn->target;

	if (!visit->call.probed || visit->missed || visit->inquiry->trace->full ||
	    !symbol_at(image, target) || !has_fork_of(image, visit->call.function, target))
		return false;

	/* In a flat log, its calls may seem to be inside an earlier one. */
	for (int i = 0; visit->inquiry->trace->flat && i < state->point; i++)
		if (visit->points[i].kind == AT_CALL)
			return false;

	for (const struct insn *insn = function->insns; insn < function->insns + function->nr_insns;
	     insn++)
		if (insn->target == target && may_call_again(visit, insn))
			return false;

	return true;
}

/* Add a call that no waypoint has.  Return: its index, or -1 if a probe would have seen it. */
int unseen_call(struct graph *graph, const struct state *state)
{
	struct visit *visit = graph->visit;
	const struct symbol *callee = symbol_at(visit->inquiry->image, state->insn->target);
	const struct waypoint *point = &visit->points[state->point];
	struct call call = {
		.function	= callee ? callee->addr : 0,
		.site		= state->insn->addr,
		.first		= state->point ? point[-1].step : visit->call.first,
		.end		= point->step,
	};

	if (callee && callee->about->role == ROLE_FATAL)
		return -1;
	if (!(visit->adrift && call_from(visit, state->insn, &call)) && !point->blind &&
	    !visit->missed &&
	    (callee ? callee->about->flags & SYMBOL_PROBED : !allow_unlikely(graph)))
		return -1;

	visit->inquiry->budget -= visit->nr_calls / 16;
	for (int i = 0; i < visit->nr_calls; i++)
		if (visit->calls[i].site == call.site && visit->calls[i].first == call.first &&
		    visit->calls[i].end == call.end && visit->calls[i].probed == call.probed)
			return i;

	call.alone = !call.probed && is_alone(visit, state);
	return visit->supposed ? -1 : add_call(visit, call);
}

/* The constant @error that the caller has put in memory or in an argument, or NULL. */
static const struct value *errno_lent(const struct arch *arch, const struct machine *machine,
				      int error)
{
	for (int i = 0; i < NR_VALUES; i++)
		if ((i >= NR_REGS || arch->arguments & 1ULL << i) &&
		    is_literal_errno(&machine->values[i]) &&
		    (int)machine->values[i].number == error)
			return &machine->values[i];

	return NULL;
}

struct value result_of_call(struct visit *visit, int index, const struct machine *machine)
{
	const struct call *call = &visit->calls[index];
	bool known = (call->returned && call->has_result) || call == visit->supposed;
	int argument = returned_argument(visit, call);
	const struct value *lent = argument != LOADED ? NULL :
				   errno_lent(visit->inquiry->image->arch, machine, call->result);

	if (argument >= 0)
		return machine->values[argument];
	if (lent)
		return (struct value) { lent->number, lent->source, LITERAL, true, 0, 0 };

	return (struct value) {
		.number = known ? call->result : 0, .source = index, .origin = RETURNED,
		.known = known,
	};
}

/* Keep those of @call's arguments that @insn gives it on this path too.  It may not be direct. */
void give_arguments(const struct graph *graph, const struct insn *insn, struct call *call,
		    const struct machine *machine)
{
	const struct inquiry *inquiry = graph->visit->inquiry;
	bool direct = same_function(inquiry->image, call->function, insn->target);
	struct hit *kept = call->arguments;

	if (inquiry->trace->full || graph->strict || graph->visit->supposed)
		return;

	for (int i = 0; !call->given && i < NR_REGS; i++)
		if (inquiry->image->arch->arguments & 1ULL << i)
			*kept++ = (struct hit) {
				0, machine->values[i].number, i, HIT_ARGUMENT, 0, 0
			};

	call->given = true;
	kept = call->arguments;
	for (const struct hit *hit = kept; hit->kind == HIT_ARGUMENT; hit++)
		if (direct && machine->values[hit->entry].known && !is_errno((int)hit->value) &&
		    machine->values[hit->entry].number == (__s64)hit->value)
			*kept++ = *hit;

	*kept = (struct hit) {};
}

/* The arguments of @visit, as machine_start() takes them.  Branches need no help from those. */
const struct hit *arguments_of(const struct visit *visit)
{
	const struct call *call = &visit->call;
	const struct step *steps = visit->inquiry->trace->steps;

	if (visit->inquiry->trace->full)
		return call->arguments;

	return (call->probed ? steps[call->first - 1].arguments : NULL) ?: call->arguments;
}

/* Could @insn have made the tail call number @index? */
bool may_reach(const struct visit *visit, const struct insn *insn, int index)
{
	const struct symbol *target = symbol_at(visit->inquiry->image, insn->target);
	const struct call *call = &visit->calls[index];

	return !call->probed || !target || target->addr == call->function ||
	       !(target->about->flags & SYMBOL_PROBED);
}

/* Could @call have returned NULL or false, though neither a probe nor a branch shows that? */
static bool may_refuse_unseen(const struct inquiry *inquiry, const struct call *call)
{
	const struct symbol *symbol = symbol_at(inquiry->image, call->function);

	return !call->returned && !inquiry->trace->full &&
	       (!symbol || symbol->about->kind == RESULT_POINTER ||
		symbol->about->kind == RESULT_BOOL || symbol->about->kind == RESULT_UNKNOWN);
}

/*
 * Apply the call number @index, which @insn makes, to @machine.  A callee that refuses may replace
 * an errno in the caller's variable.  Where that is open, a strict graph has that it does, and
 * any other that it does not.
 */
void run_call(struct graph *graph, const struct insn *insn, int index, struct machine *machine)
{
	const struct inquiry *inquiry = graph->visit->inquiry;
	struct value result = result_of_call(graph->visit, index, machine);
	struct call *call = &graph->visit->calls[index];
	enum callee_kind kind = callee_kind(inquiry->image, insn);
	struct machine refused = *machine;

	give_arguments(graph, insn, call, machine);
	note_handed(graph, insn, machine, call);
	call->made = true;
	if (call->returned && !call->unimportant && !call->result)
		kind = CALLEE_REFUSES;
	machine_call(machine, inquiry->image->arch, kind, result);
	if (kind != CALLEE_COMPILED || !may_refuse_unseen(inquiry, call))
		return;

	machine_call(&refused, inquiry->image->arch, CALLEE_REFUSES, result);
	if (!graph->outcome || !graph->outcome->stored)
		refused.values[HANDED_OVER] = machine->values[HANDED_OVER];
	if (memcmp(&refused, machine, sizeof(refused)) && !allow_unlikely(graph))
		*machine = refused;
}

/* Does @insn call the sink that @visit has ended in, or jump there? */
bool is_sink(const struct visit *visit, const struct insn *insn)
{
	return visit->call.sink && insn->target &&
	       same_function(visit->inquiry->image, visit->call.sink->to, insn->target);
}

/* That of the third argument.  Only x86 does not number them in their order. */
int sink_register(const struct arch *arch)
{
	return arch->id == ARCH_X86 ? 2 : arch->first_argument + 2;
}

/* What counts as @visit's result, if it calls its sink with this @machine. */
struct value given_to_sink(const struct visit *visit, const struct machine *machine)
{
	if (visit->call.ends == END_PASSES)
		return machine->values[sink_register(visit->inquiry->image->arch)];
	if (visit->call.ends == END_LEAVES)
		return machine->values[HANDED_OVER];

	return (struct value) { .number = REACHED, .source = -1, .origin = LITERAL, .known = true };
}
