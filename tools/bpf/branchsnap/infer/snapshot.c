// SPDX-License-Identifier: GPL-2.0
/*
 * Turning one snapshot into a list of the traced code's branches, with notes on what it lacks.
 */
#include <string.h>

#include "infer/strip.h"

#define NOTE_GAP \
	"the branches do not join up: another tracer may have stopped the recorder, or changed its filter"
#define NOTE_FILTER \
	"another user has set the recorder to another filter: no conditional branch is here"
#define EMPTY_WITHOUT_HOLD \
	"no branches: the tracer has overwritten them, or the recorder was in other use"
#define EMPTY_WITH_HOLD \
	"no branches: none passed the filter, or an interrupt, a context switch or another tracer has overwritten them"
#define EMPTY_REFUSED \
	"no branches: the recorder was off on this CPU, or has been overwritten or in other use"
#define FEW_BEFORE_SIGNAL \
	"the kernel has overwritten the older branches: except on Power, \"-t -j any,u signal_deliver\" keeps them"

/* @note must outlive @list. */
void add_note(struct branch_list *list, const char *note)
{
	for (int i = 0; i < list->nr_notes; i++)
		if (!strcmp(list->notes[i], note))
			return;

	if (list->nr_notes < MAX_NOTES)
		list->notes[list->nr_notes++] = note;
}

/* Of a probe on a return, keep the return.  Of one on an entry, nothing is left. */
static void drop_detours(const struct image *image, struct branch_list *list)
{
	int nr = 0;

	for (int i = 0; i < list->nr; i++) {
		struct branch branch = list->branch[i];

		/* The oldest entry can be half of a branch: the way out of its thunk. */
		if (!i && is_thunk(image, branch.from))
			continue;

		if (!(branch.marks & IS_DETOUR))
			list->branch[nr++] = branch;
		else if (branch.from && !is_probe_site(image, branch.from))
			list->branch[nr++] = (struct branch) { branch.from, branch.to, 0 };
		else if (!branch.from && is_probe_site(image, branch.to - image->arch->probe_size))
			list->branch[nr++] = (struct branch) { THE_CALLER, branch.to, 0 };
	}

	list->nr = nr;
}

/* Is @branch an interrupt?  An entry stub's own branches, and returns to the stub, are not. */
static bool is_interrupt(const struct image *image, const struct branch *branch)
{
	return role_of(image, branch->to) == ROLE_INTERRUPT &&
	       role_of(image, branch->from) != ROLE_INTERRUPT &&
	       (image->arch->bare_vectors || is_entrance(image, branch->to) ||
		(flow_at(image, branch->from) != FLOW_RETURN && !is_thunk(image, branch->from)));
}

/* What an interrupt or another task has done meanwhile is not the traced code's path. */
static void drop_interrupts(const struct image *image, struct branch_list *list)
{
	int nr = 0, marks = 0;

	for (int i = 0; i < list->nr; i++) {
		struct branch branch = list->branch[i];

		if (!is_kernel(branch.to) || flow_at(image, branch.from) != FLOW_END_INTERRUPT) {
			branch.marks |= marks;
			if (is_interrupt(image, &branch))
				branch.marks |= IS_INTERRUPT;
			list->branch[nr++] = branch;
			marks = 0;
			continue;
		}

		while (nr && !(list->branch[nr - 1].marks & IS_INTERRUPT))
			nr--;

		if (nr)
			nr--;
		else
			add_note(list,
				 "an interrupt or a preemption has overwritten the older branches");
		marks = AFTER_INTERRUPT;
	}

	list->nr = nr;
}

/* Return: true if there is a gap. */
static bool mark_gaps(const struct image *image, struct branch_list *list)
{
	bool found = false;

	for (struct branch *branch = list->branch + 1; branch < list->branch + list->nr; branch++) {
		if (!is_kernel(branch[-1].to) || runs_straight(image, branch[-1].to, branch->from))
			continue;

		branch->marks |= AFTER_GAP;
		found = true;
	}

	return found;
}

/* Drop the branches of a privilege level that only another user of the recorder asked for. */
static void drop_unwanted(struct branch_list *list, __u64 filter)
{
	int nr = 0, marks = 0;

	for (int i = 0; i < list->nr; i++) {
		struct branch *branch = &list->branch[i];

		if (filter & (is_kernel(branch->to ?: branch->from) ? PERF_SAMPLE_BRANCH_KERNEL :
								      PERF_SAMPLE_BRANCH_USER)) {
			branch->marks |= nr ? marks : 0;
			list->branch[nr++] = *branch;
			marks = 0;
		} else if (!is_kernel(branch->from) || !is_kernel(branch->to)) {
			marks = filter & PERF_SAMPLE_BRANCH_KERNEL ? AFTER_GAP : 0;
		}
	}

	list->nr = nr;
}

static bool has_jump(const struct image *image, const struct snapshot_chunk *snapshot)
{
	for (__u32 i = 0; i < snapshot->nr_entries; i++)
		if (flow_at(image, snapshot->entries[i].from) == FLOW_JUMP &&
		    is_conditional(image, snapshot->entries[i].from))
			return true;

	return false;
}

/* A hold keeps the way to a function's return, so that cannot end in a call. */
static bool lacks_return(const struct setting *setting, const struct branch_list *list)
{
	const struct branch *last = &list->branch[list->nr ? list->nr - 1 : 0];

	return setting->mode == MODE_RETURN && setting->held && list->nr && is_kernel(last->to) &&
	       role_of(setting->image, last->to) == ROLE_CODE &&
	       (last->from == THE_CALLER || flow_at(setting->image, last->from) == FLOW_CALL);
}

static void list_branches(const struct setting *setting, const struct snapshot_chunk *snapshot,
			  struct branch_list *list)
{
	struct setting by_type = *setting;

	*list = (struct branch_list) { .unbroken = setting->filter & PERF_SAMPLE_BRANCH_ANY };
	list->nr = strip(setting, snapshot->entries, snapshot->nr_entries, snapshot->function,
			 list->branch);
	if (list->unbroken)
		drop_detours(setting->image, list);
	drop_interrupts(setting->image, list);
	if (!list->unbroken || (!mark_gaps(setting->image, list) && !lacks_return(setting, list)))
		return;

	if (has_jump(setting->image, snapshot))
		return add_note(list, NOTE_GAP);

	by_type.filter &= ~PERF_SAMPLE_BRANCH_ANY;
	list_branches(&by_type, snapshot, list);
	add_note(list, NOTE_FILTER);
}

static void explain_call(const struct setting *setting, const struct snapshot_chunk *snapshot,
			 struct branch_list *list)
{
	const struct symbol *symbol = symbol_at(setting->image, snapshot->function);
	struct branch *last;

	list_branches(setting, snapshot, list);

	/* The function's own return goes to our probe, or into a thunk on the way. */
	last = &list->branch[list->nr ? list->nr - 1 : 0];
	if (setting->mode == MODE_RETURN &&
	    (is_trampoline(setting->image, last->to) || is_thunk(setting->image, last->to)))
		last->to = THE_CALLER;

	drop_unwanted(list, setting->filter);
	if (!list->nr)
		add_note(list, !setting->held ? EMPTY_WITHOUT_HOLD :
			       snapshot->error ? EMPTY_REFUSED : EMPTY_WITH_HOLD);

	if (snapshot->kind == RESULT_UNKNOWN)
		add_note(list, "this function has no BTF, so it may not return a value at all");
	else if (setting->mode == MODE_RETURN && symbol && strstr(symbol->name, ".isra"))
		add_note(list,
			 "if no caller uses this clone's result, the compiler has left it out");
}

static bool is_user(const struct branch_entry *entry)
{
	return !is_kernel(entry->from) && !is_kernel(entry->to);
}

/* The last branches in user space. */
static void explain_signal(const struct setting *setting, const struct snapshot_chunk *snapshot,
			   struct branch_list *list)
{
	const struct branch_entry *first = snapshot->entries, *entry;
	const struct branch_entry *end = first + snapshot->nr_entries;

	*list = (struct branch_list) {};
	while (first < end && !is_user(first))
		first++;
	for (entry = first; entry < end && is_user(entry);)
		entry++;
	end = entry == end ? NULL : end;

	while (entry-- > first)
		list->branch[list->nr++] = (struct branch) { entry->from, entry->to, 0 };

	if (setting->no_user_branches)
		add_note(list, setting->no_user_branches);
	else if (!snapshot->nr_entries)
		add_note(list, REASON_OFF);
	else if (list->nr < 4 && !end)
		add_note(list, FEW_BEFORE_SIGNAL);
}

void explain_snapshot(const struct setting *setting, const struct snapshot_chunk *snapshot,
		      struct branch_list *list)
{
	if (snapshot->signal)
		explain_signal(setting, snapshot, list);
	else
		explain_call(setting, snapshot, list);
}
