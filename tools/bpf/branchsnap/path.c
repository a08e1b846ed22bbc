// SPDX-License-Identifier: GPL-2.0
/*
 * Turning one snapshot into a path, by taking out the branches of tracers, thunks and
 * interrupts.  The BORDER is the branch from the traced code into a tracer, and a DETOUR is
 * all that runs from there until the tracer resumes the traced code.
 */
#include <fnmatch.h>
#include <string.h>

#include "code.h"

#define TYPES	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_CALL | \
		 PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | \
		 PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_COND | \
		 PERF_SAMPLE_BRANCH_CALL_STACK)

void add_note(struct path *path, const char *note)
{
	for (int i = 0; i < path->nr_notes; i++)
		if (!strncmp(path->notes[i], note, sizeof(path->notes[i]) - 1))
			return;

	if (path->nr_notes < MAX_NOTES)
		snprintf(path->notes[path->nr_notes++], sizeof(path->notes[0]), "%s", note);
}

/* The recorder ran with @filter.  Say so unless that is the one that we asked for. */
void note_filter(struct path *path, __u64 filter)
{
	__u64 matters = filter & options.filter & PERF_SAMPLE_BRANCH_ANY ?
			PERF_SAMPLE_BRANCH_CALL_STACK : TYPES;
	char note[sizeof(path->notes[0])] = "";
	FILE *out;

	if (!((filter ^ options.filter) & matters) && !(options.filter & ~filter & PRIVILEGES))
		return;

	out = must(fmemopen(note, sizeof(note), "w"));
	fprintf(out, "another user has set the recorder's filter to ");
	print_filter(out, filter);
	fclose(out);
	add_note(path, note);
}

static bool is_trampoline(__u64 addr)
{
	return role_of(addr) == ROLE_TRAMPOLINE;
}

static bool is_tracer(__u64 addr)
{
	return is_trampoline(addr) || role_of(addr) == ROLE_TRACER;
}

static enum flow flow_at(__u64 addr)
{
	struct insn insn;

	return insn_at(addr, &insn) ? insn.flow : FLOW_NEXT;
}

static int count_entries(const struct perf_branch_entry *entries, int room)
{
	int nr = 0;

	while (nr < room && (entries[nr].from || entries[nr].to))
		nr++;

	return nr;
}

/* Some Arm cores record an ISB as a branch to the next instruction. */
static bool is_barrier(const struct perf_branch_entry *entry)
{
	struct insn insn;

	return entry->to == entry->from + 4 && insn_at(entry->from, &insn) && insn.size == 4 &&
	       insn.flow == FLOW_NEXT;
}

/* Copy @entries, oldest first, joining each branch with the thunks that it goes through. */
int join_thunks(struct branch *branches, const struct perf_branch_entry *entries, int room)
{
	int nr = 0;

	for (int i = count_entries(entries, room); i--;) {
		if (is_barrier(&entries[i]))
			continue;

		if (!nr || !is_thunk(branches[nr - 1].to) || !is_thunk(entries[i].from))
			branches[nr++] = (struct branch) { .from = entries[i].from };

		branches[nr - 1].to = entries[i].to;
		if (role_of(entries[i].to) == ROLE_PADDING)
			branches[nr - 1].to = ksym_at(entries[i].to)->end;
	}

	return nr;
}

/* Does a tracer resume the traced code here?  Its other branches to ordinary code are calls. */
bool is_resumption(const struct branch *branch)
{
	return is_trampoline(branch->from) && !is_tracer(branch->to) && !is_thunk(branch->to) &&
	       !is_entrance(branch->to);
}

/* How many of the newest entries, in a snapshot without a hold, lead into our BPF program. */
static int count_ours(const struct perf_branch_entry *entries, int nr, __u64 function)
{
	int ours = 0;

	for (int i = 0; i < nr && is_kernel(entries[i].to); i++) {
		__u64 from = entries[i].from, to = entries[i].to;
		const char *target = ksym_at(to) ? ksym_at(to)->name : "";

		if (options.trigger == ON_TRACEPOINT) {
			if (!fnmatch("__bpf_trace_*", target, 0))
				return i + 1;
		} else if (options.trigger == ON_ENTRY) {
			if (same_function(function, from))
				return i + 1;
		} else if (is_trampoline(from) && is_entrance(to) &&
			   !fnmatch("@(__bpf_prog_enter*|*return_to_handler|*trampoline_callback)",
				    target, FNM_EXTMATCH)) {
			return i + 1;
		} else if (same_function(function, from) || same_function(function, to)) {
			return ours;
		}

		if (is_tracer(from) || is_tracer(to))
			ours = i + 1;
	}

	/* If every type of branch was recorded, the tracer's own have overwritten the border. */
	return ours && (options.filter & PERF_SAMPLE_BRANCH_ANY) ? nr : ours;
}

/*
 * Is @branch a border?  The @oldest entries can be from the middle of a detour, where
 * returns enter a trampoline too.  So there the branch must come from probed code.
 */
static bool starts_detour(const struct branch *branch, bool oldest)
{
	return is_trampoline(branch->to) && !is_trampoline(branch->from) &&
	       (!oldest || function_at(branch->from, true) || is_probed(branch->from));
}

/* Cut out the detours of all probes, ours or not, on the function and on its callees. */
static void drop_detours(struct path *path)
{
	int start = -1, nr = 0;
	bool oldest = true;

	for (int i = 0; i < path->nr; i++) {
		struct branch branch = path->branch[i];

		if (!is_resumption(&branch)) {
			if (start < 0 && starts_detour(&branch, oldest))
				start = nr;
			path->branch[nr++] = branch;
			continue;
		}

		if (start >= 0) {
			nr = start;
			/* Keep a probed return, aimed at the caller.  Drop ftrace's call. */
			if (!function_at(path->branch[nr].from, true))
				path->branch[nr++].to = branch.to;
		} else {
			nr = 0;
			if (function_at(branch.to - convention.probe_size, true))
				path->branch[nr++] = (struct branch) { THE_CALLER, branch.to, 0 };
		}

		start = -1;
		oldest = false;
	}

	path->nr = start >= 0 && options.trigger == ON_RETURN ? start + 1 : nr;

	/* The oldest entry can be half of a branch: the way out of its thunk. */
	if (path->nr && is_thunk(path->branch->from))
		memmove(path->branch, path->branch + 1, --path->nr * sizeof(*path->branch));
}

/* A filter by type may not record the borders, so drop tracers' branches by their roles. */
static void drop_tracers(struct path *path, __u64 function)
{
	int nr = 0;

	for (int i = 0; i < path->nr; i++) {
		struct branch branch = path->branch[i];
		bool last = i == path->nr - 1 && options.trigger == ON_RETURN;
		struct insn call;

		/* A return thunk hides who has returned.  The call before the target tells. */
		if (role_of(branch.from) == ROLE_RETURN_THUNK && is_kernel(branch.to)) {
			if (last && is_trampoline(branch.to))
				call.target = ksym_at(function)->addr;
			else if (!insn_before(branch.to, &call) || call.flow != FLOW_CALL)
				continue;

			branch.from = call.target ?: branch.from;
			branch.marks = call.target ? VIA_THUNK : 0;
		}

		if (is_trampoline(branch.from) && nr && is_trampoline(path->branch[nr - 1].to) &&
		    is_resumption(&branch)) {
			path->branch[nr - 1].to = branch.to;
			continue;
		}

		if (nr && is_trampoline(path->branch[nr - 1].to) && !is_tracer(branch.from) &&
		    !is_tracer(branch.to))
			nr--;

		if (!is_tracer(branch.from) && role_of(branch.to) != ROLE_TRACER &&
		    (!is_trampoline(branch.to) || last ||
		     (is_probed(branch.from) && flow_at(branch.from) == FLOW_RETURN)))
			path->branch[nr++] = branch;
	}

	path->nr = nr;
}

/* Is @branch an interrupt?  An entry stub's own branches, and returns to the stub, are not. */
static bool is_interrupt(const struct branch *branch)
{
	return role_of(branch->to) == ROLE_INTERRUPT && role_of(branch->from) != ROLE_INTERRUPT &&
	       (convention.bare_vectors || is_entrance(branch->to) ||
		(flow_at(branch->from) != FLOW_RETURN && !is_thunk(branch->from)));
}

/* What an interrupt or another task has done meanwhile is not the traced code's path. */
static void drop_interrupts(struct path *path)
{
	int nr = 0, marks = 0;

	for (int i = 0; i < path->nr; i++) {
		struct branch branch = path->branch[i];

		if (!is_kernel(branch.to) || flow_at(branch.from) != FLOW_END_INTERRUPT) {
			branch.marks |= marks;
			if (is_interrupt(&branch))
				branch.marks |= IS_INTERRUPT;
			path->branch[nr++] = branch;
			marks = 0;
			continue;
		}

		while (nr && !(path->branch[nr - 1].marks & IS_INTERRUPT))
			nr--;

		if (nr)
			nr--;
		else
			add_note(path,
				 "an interrupt or a preemption has overwritten the older branches");
		marks = AFTER_INTERRUPT;
	}

	path->nr = nr;
}

static void find_gaps(struct path *path)
{
	for (struct branch *branch = path->branch + 1; branch < path->branch + path->nr; branch++) {
		if (!is_kernel(branch[-1].to) || runs_straight(branch[-1].to, branch->from))
			continue;

		branch->marks |= AFTER_GAP;
		add_note(path,
			 "the branches do not join up: another tracer may have stopped the recorder, or changed its filter");
	}
}

/* Drop the branches of a privilege level that only another user of the recorder asked for. */
static void drop_unwanted(struct path *path, __u64 filter)
{
	int nr = 0, marks = 0;

	for (int i = 0; i < path->nr; i++) {
		struct branch *branch = &path->branch[i];

		if (filter & (is_kernel(branch->to ?: branch->from) ? PERF_SAMPLE_BRANCH_KERNEL :
								      PERF_SAMPLE_BRANCH_USER)) {
			branch->marks |= nr ? marks : 0;
			path->branch[nr++] = *branch;
			marks = 0;
		} else if (!is_kernel(branch->from) || !is_kernel(branch->to)) {
			marks = filter & PERF_SAMPLE_BRANCH_KERNEL ? AFTER_GAP : 0;
		}
	}

	path->nr = nr;
}

#define EMPTY_WITHOUT_HOLD \
	"no branches: the tracer has overwritten them, or the recorder was in other use"
#define EMPTY_WITH_HOLD \
	"no branches: none passed the filter, or an interrupt, a context switch or another tracer has overwritten them"

static const char *why_empty(const struct record *record, bool held)
{
	if (!held)
		return EMPTY_WITHOUT_HOLD;
	if (!record->head.filter)
		return "no branches: the recorder was off on this CPU";

	return EMPTY_WITH_HOLD;
}

void path_of_call(struct path *path, const struct record *record, bool held)
{
	const struct perf_branch_entry *entries = record->entries;
	int nr = count_entries(entries, MAX_ENTRIES), ours;
	const struct probe *probe = &probes[record->head.number];
	__u64 function = probe->function ? probe->function->site : 0;
	struct branch *last;

	*path = (struct path) { .filter = record->head.filter ?: options.filter };
	note_filter(path, path->filter);

	ours = held ? 0 : count_ours(entries, nr, function);
	path->nr = join_thunks(path->branch, entries + ours, nr - ours);

	if (path->filter & PERF_SAMPLE_BRANCH_ANY)
		drop_detours(path);
	else
		drop_tracers(path, function);
	drop_interrupts(path);
	if (path->filter & PERF_SAMPLE_BRANCH_ANY)
		find_gaps(path);

	/* The function's own return goes to our probe, or into a thunk on the way. */
	last = &path->branch[path->nr - 1];
	if (path->nr && options.trigger == ON_RETURN &&
	    (is_trampoline(last->to) || is_thunk(last->to)))
		last->to = THE_CALLER;

	drop_unwanted(path, options.filter);
	if (!path->nr)
		add_note(path, why_empty(record, held));
}

/* The last branches in user space.  @reason is why they cannot be recorded, or NULL. */
void path_of_signal(struct path *path, const struct record *record, const char *reason)
{
	const struct perf_branch_entry *entries = record->entries;
	int nr = count_entries(entries, MAX_ENTRIES), first = 0, end;

	*path = (struct path) { .filter = record->head.filter ?: options.filter };
	if (!reason)
		note_filter(path, path->filter);

	while (first < nr && (is_kernel(entries[first].from) || is_kernel(entries[first].to)))
		first++;
	for (end = first; end < nr && !is_kernel(entries[end].from) && !is_kernel(entries[end].to);)
		end++;

	path->nr = join_thunks(path->branch, entries + first, end - first);
	if (reason)
		add_note(path, reason);
	else if (!nr && !record->head.filter)
		add_note(path, REASON_OFF);
	else if (path->nr < 4 && end == nr)
		add_note(path,
			 "the kernel has overwritten the older branches: except on Power, \"-t -j any,u signal_deliver\" keeps them");
}
