// SPDX-License-Identifier: GPL-2.0
/*
 * A model of the probes, which makes a system call's log from its branches.
 *
 * A probe on a function's entry replaces the return address with the trampoline's.  So the
 * function returns to the trampoline, and the function that it tail-calls sees the trampoline
 * as its caller.  After each hit, the trampoline branches to where the traced code resumes.
 */
#include <string.h>

#include "record.h"

/* Offsets in the trampoline. */
enum { ENDS_ENTRY = 64, RETURN_HOOK = 128, ENDS_RETURN = 192 };

static __u64 trampoline(const struct tracer *tracer, int offset)
{
	return tracer->vmlinux->end + offset;
}

static void add_entry(struct tracer *tracer, __u64 from, __u64 to)
{
	memmove(tracer->ring + 1, tracer->ring, (tracer->ring_size - 1) * sizeof(*tracer->ring));
	tracer->ring[0] = (struct branch_entry) { from, to };
	tracer->nr_ring += tracer->nr_ring < tracer->ring_size;
}

static void add_hit(struct tracer *tracer, struct hit hit)
{
	if (tracer->nr_hits == MAX_HITS)
		die("a log has more than %d hits", MAX_HITS);

	hit.nr = hit.kind > HIT_RETURN || tracer->means >= NO_RECORDER ? 0 : tracer->nr_ring;
	memcpy(tracer->pieces[tracer->nr_hits], tracer->ring, sizeof(tracer->ring));
	tracer->hits[tracer->nr_hits++] = hit;
	tracer->nr_ring = 0;
}

/* Has a probe replaced the return address of the innermost call? */
static bool is_hooked(const struct tracer *tracer)
{
	for (int i = tracer->depth - 1; tracer->means != FLAT && i >= 0; i--) {
		if (tracer->calls[i].hit >= 0)
			return true;
		if (!tracer->calls[i].is_tail_call)
			break;
	}

	return false;
}

static void enter(struct tracer *tracer, const struct toy_symbol *callee, struct open_call call)
{
	if (tracer->depth == MAX_NESTING)
		die("calls nest more than %d deep", MAX_NESTING);

	call.hit = -1;
	if (tracer->depth)
		call.stack = tracer->calls[tracer->depth - 1].stack + !call.is_tail_call;
	if (callee->probed) {
		if (!tracer->probed_depth++) {
			tracer->nr_hits = 0;
			tracer->is_request = !strncmp(callee->name, "sys_ring", strlen("sys_ring"));
		}

		call.hit = tracer->nr_hits;
		add_hit(tracer, (struct hit) {
			.function	= callee->addr,
			.value		= call.returns_to,
			.entry		= tracer->means == FLAT ? call.stack : 0,
			.kind		= HIT_ENTRY,
		});
		add_entry(tracer, trampoline(tracer, ENDS_ENTRY), callee->addr + callee->resume);
	}

	tracer->calls[tracer->depth++] = call;
}

static __s64 narrow(__u64 result, enum result_kind kind)
{
	switch (kind) {
	case RESULT_NONE:
		return 0;
	case RESULT_BOOL:
		return (__u8)result;
	case RESULT_UNSIGNED:
		return (__u32)result;
	case RESULT_INT:
		return (int)result;
	default:
		return result;
	}
}

static bool is_important(__s64 result, enum result_kind kind)
{
	if (kind == RESULT_NONE || kind == RESULT_BOOL)
		return kind == RESULT_BOOL;
	if (kind == RESULT_POINTER)
		return !result || is_errno(result);

	return result == 1 || is_errno((int)result);
}

static void add_return(struct tracer *tracer, const struct open_call *call, __u64 raw_result)
{
	__u64 function = tracer->hits[call->hit].function;
	const struct toy_symbol *symbol = toy_symbol_at(tracer->vmlinux, function);
	__s64 result = narrow(raw_result, symbol->kind);
	bool important = is_important(result, symbol->kind) ||
			 (tracer->is_request && !strstr(symbol->name, "early"));

	if (tracer->means == FLAT && tracer->probed_depth > 1) {
		tracer->probed_depth--;
		return;
	}

	if (!important)
		tracer->nr_hits = call->hit + 1;

	add_hit(tracer, (struct hit) {
		.function	= function,
		.value		= result >= -(1 << 20) && result < 1 << 20 ? result : RESULT_LARGE,
		.entry		= call->hit,
		.kind		= important ? HIT_RETURN : HIT_UNIMPORTANT_RETURN,
	});

	/* The first piece of the next log reaches back only into the dispatcher. */
	if (--tracer->probed_depth)
		add_entry(tracer, trampoline(tracer, ENDS_RETURN), call->returns_to);
}

/* One return ends a call and all of its tail calls. */
static void leave(struct tracer *tracer, const struct taken_branch *branch)
{
	const struct open_call *call;

	add_entry(tracer, branch->insn.addr,
		  is_hooked(tracer) ? trampoline(tracer, RETURN_HOOK) : branch->to);
	do {
		if (!tracer->depth)
			die("the return at %#llx has no call", branch->insn.addr);

		call = &tracer->calls[--tracer->depth];
		if (call->hit >= 0)
			add_return(tracer, call, branch->result);
	} while (call->is_tail_call);

	if (call->returns_to != branch->to)
		die("the return at %#llx does not go to its caller", branch->insn.addr);
}

/* Return: true if @branch ends a system call, whose log is then complete. */
bool trace_branch(struct tracer *tracer, const struct taken_branch *branch)
{
	const struct toy_symbol *target = toy_symbol_at(tracer->vmlinux, branch->to);
	const struct insn *insn = &branch->insn;
	bool in_syscall = tracer->probed_depth;

	if (in_syscall && tracer->watched[insn->addr - tracer->vmlinux->start])
		add_hit(tracer, (struct hit) {
			.function	= insn->addr,
			.value		= insn->condition.flags ? 0 : branch->to,
			.entry		= branch->fallen ? FORK_NOT_TAKEN : FORK_TAKEN,
			.kind		= HIT_FORK,
		});
	if (branch->fallen)
		return false;

	if (insn->flow == FLOW_RETURN) {
		leave(tracer, branch);
		return in_syscall && !tracer->probed_depth;
	}

	if (insn->flow == FLOW_CALL || tracer->means != CALLS_ONLY)
		add_entry(tracer, insn->addr, branch->to);

	if (insn->flow == FLOW_CALL) {
		enter(tracer, target, (struct open_call) { .returns_to = insn->addr + insn->size });
	} else if (target->probed && branch->to <= target->addr + target->resume &&
		   target != toy_symbol_at(tracer->vmlinux, insn->addr)) {
		enter(tracer, target, (struct open_call) {
			.returns_to	= is_hooked(tracer) ? trampoline(tracer, RETURN_HOOK) :
					  tracer->calls[tracer->depth - 1].returns_to,
			.is_tail_call	= true,
		});
	}

	return false;
}
