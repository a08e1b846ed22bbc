// SPDX-License-Identifier: GPL-2.0
/*
 * Telling the tracer's entries from the traced code's, after a hold.
 *
 * How many there are depends on the compiler, the mitigations and on what else
 * is attached, so they are never counted.  Each site knows one address on the
 * border, its origin, and everything newer than the entry there is dropped.
 */
#include <linux/kallsyms.h>
#include <linux/perf_branch_hold.h>

#include "branch.h"

enum perf_branch_border {
	BORDER_FROM,	/* the tracer's first entry leaves the origin */
	BORDER_TO,	/* the tracer's first entry arrives there */
	BORDER_RETURN,	/* the traced code's last entry arrives there */
};

/* The origin is the range from @before bytes below the given address to @after above. */
static const struct perf_branch_origin {
	enum perf_branch_border border;
	u8 before, after;
} origins[PERF_BRANCH_NR_SITES] = {
	[PERF_BRANCH_AT_FENTRY]		= { BORDER_FROM,     0,  32 },
	[PERF_BRANCH_AT_FEXIT]		= { BORDER_RETURN, 128,   0 },
	[PERF_BRANCH_AT_KPROBE]		= { BORDER_FROM,     0,   1 },
	[PERF_BRANCH_AT_KRETPROBE]	= { BORDER_RETURN,   0,   1 },
	[PERF_BRANCH_AT_FPROBE]		= { BORDER_FROM,     0,   1 },
	[PERF_BRANCH_AT_FRETPROBE]	= { BORDER_RETURN,   0,  16 },
	[PERF_BRANCH_AT_TRACEPOINT]	= { BORDER_TO,       0,  16 },
	[PERF_BRANCH_AT_SWEVENT]	= { BORDER_TO,       0,  16 },
	[PERF_BRANCH_AT_PAGE_FAULT]	= { BORDER_FROM,     0, 128 },
	[PERF_BRANCH_AT_TIMER]		= { BORDER_FROM,     0, 128 },
};

/* Arch LBR reports a source of all ones for a privilege level that it does not record. */
static bool in_kernel(u64 addr)
{
	return (s64)addr < 0 && addr != U64_MAX;
}

void perf_branch_trim_init(struct perf_branch_trim *trim, const struct perf_branch_hold *hold)
{
	unsigned long offset = 0;

	*trim = (struct perf_branch_trim) { .hold = hold };

	/* Under a filter by type, the entry on the border may never have been recorded. */
	if (!(raw_cpu_read(perf_branch_cpu.filter) & PERF_SAMPLE_BRANCH_ANY)) {
		kallsyms_lookup_size_offset(hold->hook, &trim->hook_size, &offset);
		trim->hook_start = hold->hook - offset;
	}
}

enum perf_branch_verdict {
	OURS,
	LAST_OF_OURS,
	THEIRS,
	UNKNOWN,	/* ours, if the border is still to come */
};

static enum perf_branch_verdict perf_branch_judge(struct perf_branch_trim *trim, u64 from, u64 to)
{
	const struct perf_branch_origin *origin = &origins[trim->hold->site];
	u64 start = trim->hold->origin - origin->before;
	u64 size = origin->before + origin->after;

	if (!in_kernel(to))
		return THEIRS;

	if (origin->border == BORDER_FROM)
		return from - start < size || !in_kernel(from) ? LAST_OF_OURS : UNKNOWN;

	if (!trim->crossed) {
		if (to - start >= size)
			return UNKNOWN;

		trim->crossed = true;
		if (origin->border == BORDER_TO)
			return OURS;
	}

	/* Under a filter by type, a thunk's entry may be all that is left of a return. */
	if (trim->hook_start)
		return THEIRS;

	/* A return into a thunk is the traced code's, but a call of our glue is not. */
	return arch_perf_branch_is_glue(from) ||
	       (origin->border == BORDER_TO && arch_perf_branch_is_glue(to)) ? OURS : THEIRS;
}

/* Without a border to rely on, drop only what surely went into the tracer. */
static enum perf_branch_verdict perf_branch_guess(struct perf_branch_trim *trim, u64 from, u64 to)
{
	if (to - trim->hook_start < trim->hook_size)
		return OURS;

	/* The traced function may have jumped to a stub, which calls the tracer. */
	if (origins[trim->hold->site].border == BORDER_FROM && arch_perf_branch_is_glue(from) &&
	    (raw_cpu_read(perf_branch_cpu.filter) & PERF_BRANCH_CALLS))
		return LAST_OF_OURS;

	return THEIRS;
}

/* Is this entry the tracer's?  Clears reader->trim at the last one that can be. */
bool perf_branch_trim(struct perf_branch_reader *reader, u64 from, u64 to)
{
	enum perf_branch_verdict verdict = perf_branch_judge(reader->trim, from, to);

	if (verdict == UNKNOWN && reader->trim->hook_start)
		verdict = perf_branch_guess(reader->trim, from, to);
	if (verdict == LAST_OF_OURS || verdict == THEIRS)
		reader->trim = NULL;

	return verdict != THEIRS;
}
