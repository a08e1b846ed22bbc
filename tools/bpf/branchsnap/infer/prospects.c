// SPDX-License-Identifier: GPL-2.0
/*
 * What the direction that a call did not take could have led to.
 *
 * The tests in clean-up code have no prospect but the same errno.  A check that has passed
 * has none but errnos.  The check that has failed is one whose other direction could succeed.
 */
#include "infer/graph.h"
#include "infer/refusals.h"

#define MAX_FORKS	1500

struct survey {
	struct graph graph;
	const struct value *result;
	const struct refusals *refusals;
	__u64 call;
	struct fork **todo;
	int nr_todo;
	unsigned int found;
};

static enum prospect prospect_of(const struct value *value, const struct value *result)
{
	if (!value->known)
		return SUCCESS;
	if (is_errno((int)result->number) ? (int)value->number == (int)result->number :
					    (__u8)value->number == (__u8)result->number)
		return SAME_RESULT;

	return is_errno((int)value->number) && is_errno((int)result->number) ?
	       OTHER_ERRNO : SUCCESS;
}

/* A callee that has handed back its argument is assumed to do so on other paths too. */
static struct value result_of(struct visit *visit, const struct state *state)
{
	for (struct call *call = visit->calls; call < visit->calls + visit->nr_calls; call++)
		if (call->returned && (call->site == state->insn->addr ||
				       call->function == state->insn->target) &&
		    returned_argument(visit, call) >= 0)
			return state->machine.values[returned_argument(visit, call)];

	return (struct value) {};
}

/* Return: the next instruction, or NULL if the path has ended. */
static const struct insn *step(struct survey *survey, struct state *state, enum truth taken)
{
	struct visit *visit = survey->graph.visit;
	const struct image *image = visit->inquiry->image;
	const struct insn *insn = state->insn, *target;
	struct value result;

	/* A static key's other direction is not known, so a check there could have passed. */
	if ((insn->nop || insn->flow == FLOW_JUMP) && is_patched_check(survey->refusals, insn))
		survey->found |= UNCLEAR;

	if (insn->flow == FLOW_NEXT || !taken) {
		machine_run(&state->machine, image->arch, insn, taken);
		return insn_in(visit->function, insn->addr + insn->size);
	}

	target = insn->flow == FLOW_JUMP ? insn_in(visit->function, insn->target) : NULL;
	if (target || insn->flow == FLOW_TRAP || role_of(image, insn->target) == ROLE_FATAL)
		return target;

	if (is_sink(visit, insn)) {
		result = given_to_sink(visit, &state->machine);
		survey->found |= prospect_of(&result, survey->result);
		return NULL;
	}

	if (insn->flow == FLOW_CALL) {
		survey->found |= insn->addr == survey->call ? SAME_CALL : 0;
		machine_call(&state->machine, image->arch, callee_kind(image, insn),
			     result_of(visit, state));
		return insn_in(visit->function, insn->addr + insn->size);
	}

	result = insn->flow != FLOW_RETURN ? result_of(visit, state) :
		 state->machine.values[result_register(image->arch, &survey->refusals->outcome)];
	survey->found |= insn->flow == FLOW_JUMP && !insn->target ? UNCLEAR :
			 visit->call.sink ? SUCCESS : prospect_of(&result, survey->result);
	return NULL;
}

/* Run on to the next fork. */
static void wander(struct survey *survey, struct state state, enum truth taken)
{
	struct inquiry *inquiry = survey->graph.visit->inquiry;
	struct fork *fork;
	bool fresh;

	for (int left = 4 * survey->graph.visit->function->nr_insns; left; left--) {
		state.insn = --inquiry->budget > 0 ? step(survey, &state, taken) : NULL;
		if (!state.insn)
			return;

		taken = machine_test(&state.machine, state.insn);
		if (taken != UNKNOWN ||
		    (!is_branch(state.insn) &&
		     !machine_chooses(&state.machine, inquiry->image->arch, state.insn)))
			continue;

		fork = fork_at(&survey->graph, &state, &fresh);
		if (fresh)
			survey->todo[survey->nr_todo++] = fork;
		return;
	}

	survey->found |= UNCLEAR;
}

/**
 * prospects_of - what a call could have come to, had it not taken an edge
 * @visit: the call
 * @instead_of: the edge
 * @result: what the call has returned
 * @refusals: the function's checks for that result
 * @call: the address of a call to look out for, or 0
 *
 * Return: a set of enum prospect.  Once it has SUCCESS, or SAME_CALL if that is asked about,
 * it may lack the others.
 */
unsigned int prospects_of(struct visit *visit, struct edge instead_of, const struct value *result,
			  const struct refusals *refusals, __u64 call)
{
	struct survey survey = { { .visit = visit }, result, refusals, call, NULL, 0, 0 };
	const struct value *tested = tested_at(instead_of.fork);
	struct state state = instead_of.fork->state;

	/* The other cases of a jump table are not known. */
	if (!state.insn->condition.flags && !is_fault(visit, &state))
		return UNCLEAR;

	if (is_from_call(tested))
		machine_forget(&state.machine, tested->source);
	machine_forget_arguments(&state.machine);
	state.point = 0;
	survey.todo = must(calloc(MAX_FORKS + 2, sizeof(*survey.todo)));
	wander(&survey, state, instead_of.taken ? NO : YES);

	while (survey.nr_todo && !(survey.found & (call ? SAME_CALL : SUCCESS)) &&
	       survey.graph.nr_forks < MAX_FORKS) {
		const struct fork *fork = survey.todo[--survey.nr_todo];

		wander(&survey, fork->state, YES);
		wander(&survey, fork->state, NO);
	}

	if (!(survey.found & SUCCESS) && (survey.nr_todo || visit->inquiry->budget <= 0))
		survey.found |= UNCLEAR;

	free(survey.todo);
	free_graph(&survey.graph);
	return survey.found;
}
