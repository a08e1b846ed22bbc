/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Driving the programs of progs/branch_probes.c.
 */
#ifndef _BRANCH_PROBES_H
#define _BRANCH_PROBES_H

#include "branch_helpers.h"
#include "branch_probes.skel.h"

/* A buffer for the whole recorder. */
#define FULL_SIZE	((machine.depth > 32 ? MAX_DEPTH : 32) * ENTRY_SIZE)

enum probe_kind { ON_RETURN, ON_ENTRY, ON_TRACEPOINT };

static const struct probe {
	const char *name;
	enum probe_kind kind;
} probes[] = {
	{ "fexit", ON_RETURN },
	{ "fsession", ON_RETURN },
	{ "fentry", ON_ENTRY },
	{ "kretprobe", ON_RETURN },
	{ "kretprobe_multi", ON_RETURN },
	{ "kprobe", ON_ENTRY },
	{ "kprobe_multi", ON_ENTRY },
	{ "tracepoint", ON_TRACEPOINT },
	{ "raw_tp", ON_TRACEPOINT },
	{ "tp_btf", ON_TRACEPOINT },
};

#define NR_PROBES	((int)(sizeof(probes) / sizeof(struct probe)))

static inline struct branch_probes *load_probes(__u64 flags)
{
	struct branch_probes *skel = branch_probes__open();

	if (!skel)
		return NULL;

	skel->rodata->flags = flags;
	skel->bss->size = FULL_SIZE;
	if (!branch_probes__load(skel))
		return skel;

	branch_probes__destroy(skel);
	return NULL;
}

static inline struct bpf_link *attach_probe(struct branch_probes *skel, const char *name)
{
	return bpf_program__attach(bpf_object__find_program_by_name(skel->obj, name));
}

/* Fire the probes of one kind.  Return the helper's result, with its entries in @stack. */
static inline long fire(struct branch_probes *skel, enum probe_kind kind, struct stack *stack)
{
	skel->bss->result = 0;
	if (kind == ON_TRACEPOINT)
		hit_tracepoint();
	else
		call_target(BRANCHES_IN_TASK);

	stack_from(stack, skel->bss->buffer, skel->bss->result);
	return skel->bss->result;
}

/*
 * How many entries are newer than the traced code's last branch, or -1 if that
 * branch, or the known path before it, is not in @stack.
 */
static inline int wasted_entries(enum probe_kind kind, const struct stack *stack)
{
	const struct branch_path *path = &machine.layout.target;
	int last, gap = 1;

	if (!machine.kernel)
		return find_path(stack, &user_syscall_path);

	if (kind == ON_RETURN) {
		last = find_between(stack, "bpf_branches_target", NULL);
	} else if (kind == ON_ENTRY) {
		last = find_between(stack, "bpf_branches_caller", "bpf_branches_target");
		path = &machine.layout.caller;
	} else {
		/* The tracepoint's own tests are branches of the traced function. */
		last = find_between(stack, "bpf_branches_tracer", "bpf_branches_tracer");
		path = &machine.layout.tracer;
		gap = find_path(stack, path) - last;
	}

	if (last < 0 || last == stack->nr - 1)
		return last;

	return gap >= 0 && find_path(stack, path) == last + gap ? last : -1;
}

/* wasted_entries() of a fresh snapshot.  Retry if an interrupt has overwritten the path. */
static inline int measure_waste(struct branch_probes *skel, enum probe_kind kind,
				struct stack *stack)
{
	int wasted = -1;

	for (int i = 0; i < ATTEMPTS && wasted < 0; i++) {
		fire(skel, kind, stack);
		wasted = wasted_entries(kind, stack);
	}

	return wasted;
}

#endif /* _BRANCH_PROBES_H */
