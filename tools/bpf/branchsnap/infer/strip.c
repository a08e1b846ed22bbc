// SPDX-License-Identifier: GPL-2.0
/*
 * Taking the branches of thunks and tracers out of the recorder's entries.
 *
 * The BORDER is the branch from the traced code into a tracer, and a DETOUR is all that runs
 * from there until the tracer resumes the traced code.
 */
#include <fnmatch.h>

#include "infer/strip.h"

bool is_trampoline(const struct image *image, __u64 addr)
{
	return role_of(image, addr) == ROLE_TRAMPOLINE;
}

bool is_tracer(const struct image *image, __u64 addr)
{
	return is_trampoline(image, addr) || role_of(image, addr) == ROLE_TRACER;
}

enum flow flow_at(const struct image *image, __u64 addr)
{
	struct insn insn;

	return insn_at(image, addr, &insn) ? insn.flow : FLOW_NEXT;
}

bool is_conditional(const struct image *image, __u64 addr)
{
	struct insn insn;

	return insn_at(image, addr, &insn) && insn.flow != FLOW_NEXT && insn.condition.flags;
}

/* Some Arm cores record an ISB as a branch to the next instruction. */
static bool is_barrier(const struct image *image, const struct branch_entry *entry)
{
	struct insn insn;

	return entry->to == entry->from + 4 && insn_at(image, entry->from, &insn) &&
	       insn.size == 4 && insn.flow == FLOW_NEXT;
}

/* Copy @entries, oldest first, joining each branch with the thunks that it goes through. */
static int join_thunks(const struct image *image, const struct branch_entry *entries, int nr,
		       struct branch *branches)
{
	int kept = 0;

	for (const struct branch_entry *entry = entries + nr; entry-- > entries;) {
		if (is_barrier(image, entry))
			continue;

		if (!kept || !is_thunk(image, branches[kept - 1].to) ||
		    !is_thunk(image, entry->from))
			branches[kept++] = (struct branch) { .from = entry->from };

		branches[kept - 1].to = entry->to;
		if (role_of(image, entry->to) == ROLE_PADDING)
			branches[kept - 1].to = symbol_at(image, entry->to)->end;
	}

	return kept;
}

/* Does a tracer resume the traced code here?  Its other branches to ordinary code are calls. */
static bool is_resumption(const struct image *image, const struct branch *branch)
{
	const struct symbol *symbol = symbol_at(image, branch->to);

	if (!is_trampoline(image, branch->from) || is_tracer(image, branch->to) ||
	    is_thunk(image, branch->to))
		return false;

	return !is_entrance(image, branch->to) || (symbol->about->flags & SYMBOL_TRACEABLE &&
						   branch->to == symbol->addr +
						   symbol->about->resume);
}

/*
 * Is @branch a border?  The @oldest entries can be from the middle of a detour, where
 * returns enter a trampoline too.  So there the branch must come from probed code.
 */
static bool is_border(const struct image *image, const struct branch *branch, bool oldest)
{
	const struct symbol *symbol = symbol_at(image, branch->from);

	return is_trampoline(image, branch->to) && !is_trampoline(image, branch->from) &&
	       (!oldest || is_probe_site(image, branch->from) ||
		(symbol && symbol->about->flags & SYMBOL_PROBED));
}

static int fold_detours(const struct setting *setting, struct branch *branches, int nr)
{
	int border = -1, kept = 0;
	bool oldest = true;

	for (int i = 0; i < nr; i++) {
		struct branch branch = branches[i];

		if (is_resumption(setting->image, &branch)) {
			branch.from = border < 0 ? 0 : branches[border].from;
			branch.marks = IS_DETOUR;
			kept = border < 0 ? 0 : border;
			border = -1;
			oldest = false;
		} else if (border < 0 && is_border(setting->image, &branch, oldest)) {
			border = kept;
		}

		branches[kept++] = branch;
	}

	/* Without a hold, the newest branches are the beginning of our own probe's detour. */
	return border >= 0 && !setting->held && setting->mode <= MODE_RETURN ? border + 1 : kept;
}

/* A return thunk hides who has returned.  The call before the target tells. */
static bool name_returner(const struct image *image, struct branch *branch, __u64 function)
{
	struct insn call = { .target = function };

	if (!function && (!insn_before(image, branch->to, &call) || call.flow != FLOW_CALL))
		return false;

	branch->from = call.target ?: branch->from;
	branch->marks = call.target ? VIA_THUNK : 0;
	return true;
}

/* A filter by type may not record the borders, so drop tracers' branches by their roles. */
static int drop_by_role(const struct setting *setting, struct branch *branches, int nr,
			__u64 function)
{
	const struct image *image = setting->image;
	int kept = 0;

	for (int i = 0; i < nr; i++) {
		bool open = kept && is_trampoline(image, branches[kept - 1].to);
		bool last = i == nr - 1 && setting->mode == MODE_RETURN;
		struct branch branch = branches[i];
		bool enters = is_trampoline(image, branch.to);

		if (role_of(image, branch.from) == ROLE_RETURN_THUNK && is_kernel(branch.to) &&
		    !name_returner(image, &branch, last && enters ? function : 0))
			continue;

		if (open && is_resumption(image, &branch)) {
			branches[kept - 1].to = branch.to;
			continue;
		}

		kept -= open && !is_tracer(image, branch.from) && !is_tracer(image, branch.to);
		if (!is_tracer(image, branch.from) && role_of(image, branch.to) != ROLE_TRACER &&
		    (!enters || last ||
		     (is_border(image, &branch, true) &&
		      flow_at(image, branch.from) == FLOW_RETURN)))
			branches[kept++] = branch;
	}

	return kept;
}

/* How many of the newest entries, in a snapshot without a hold, lead into our BPF program. */
static int count_ours(const struct setting *setting, const struct branch_entry *entries, int nr,
		      __u64 function)
{
	const struct image *image = setting->image;
	int ours = 0;

	for (int i = 0; i < nr && is_kernel(entries[i].to); i++) {
		__u64 from = entries[i].from, to = entries[i].to;
		const char *target = symbol_at(image, to) ? symbol_at(image, to)->name : "";

		if (setting->mode == MODE_TRACEPOINT) {
			if (!fnmatch("__bpf_trace_*", target, 0))
				return i + 1;
		} else if (setting->mode == MODE_ENTRY) {
			if (same_function(image, function, from))
				return i + 1;
		} else if (is_trampoline(image, from) && is_entrance(image, to) &&
			   !fnmatch("@(__bpf_prog_enter*|*return_to_handler|*trampoline_callback)",
				    target, FNM_EXTMATCH)) {
			return i + 1;
		} else if (same_function(image, function, from) ||
			   same_function(image, function, to)) {
			return ours;
		}

		if (is_tracer(image, from) || is_tracer(image, to))
			ours = i + 1;
	}

	/* If every type of branch was recorded, the tracer's own have overwritten the border. */
	return ours && setting->filter & PERF_SAMPLE_BRANCH_ANY ? nr : ours;
}

/**
 * strip - turn the recorder's entries into the traced code's branches
 * @setting: how they were recorded
 * @entries: newest first
 * @nr: how many those are
 * @function: the function whose probe has taken them, or 0
 * @branches: gets up to @nr, oldest first
 *
 * If all types of branch were recorded, each detour becomes one branch with IS_DETOUR, from
 * its border to where it has resumed the traced code.  If its border was overwritten, it
 * comes from 0.  The newest branch may be the border of the probe's own detour.
 *
 * Return: how many @branches there are.
 */
int strip(const struct setting *setting, const struct branch_entry *entries, int nr, __u64 function,
	  struct branch *branches)
{
	int ours = setting->held ? 0 : count_ours(setting, entries, nr, function);

	nr = join_thunks(setting->image, entries + ours, nr - ours, branches);
	if (setting->filter & PERF_SAMPLE_BRANCH_ANY)
		return fold_detours(setting, branches, nr);

	return drop_by_role(setting, branches, nr, function);
}
