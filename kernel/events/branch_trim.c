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

/* Is this entry the tracer's?  Clears reader->trim at the last one that can be. */
bool perf_branch_trim(struct perf_branch_reader *reader, u64 from, u64 to)
{
	struct perf_branch_trim *trim = reader->trim;
	const struct perf_branch_origin *origin = &origins[trim->hold->site];
	u64 start = trim->hold->origin - origin->before;
	u64 size = origin->before + origin->after;
	bool ours = true, last;

	if (!in_kernel(to)) {
		ours = false;
		last = true;
	} else if (origin->border == BORDER_FROM) {
		last = from - start < size || !in_kernel(from);
	} else if (origin->border == BORDER_TO) {
		last = to - start < size;
	} else {
		trim->returned |= to - start < size;
		/* A thunk's entries are ours, unless they are all that a filter has left. */
		last = trim->returned && (trim->hook_start || !arch_perf_branch_is_thunk(from));
		ours = !last;
	}

	/* Without a border to rely on, drop only what went into the hook itself. */
	if (trim->hook_start && !last && to - trim->hook_start >= trim->hook_size) {
		ours = false;
		last = true;
	}

	if (last)
		reader->trim = NULL;

	return ours;
}
