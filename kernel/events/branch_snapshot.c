// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots of the branch recorder, from any context.
 */
#include <linux/instrumentation.h>
#include <linux/perf_branch_pause.h>

#include "branch.h"

struct perf_branch_recorder perf_recorder __ro_after_init;

static __always_inline void perf_branch_restart(struct perf_branch_cpu *cpu)
{
	if (READ_ONCE(cpu->restart)) {
		WRITE_ONCE(cpu->restart, false);
		arch_perf_branch_start();
	}
}

/**
 * perf_branch_resume - end a pause
 * @flags: what perf_branch_pause() returned
 *
 * Only the outermost pause starts the recorder, and only if it was running or
 * the driver has wanted it to since.  A probe in here could pause it again, and
 * so come back without end.
 */
noinstr void perf_branch_resume(unsigned long flags)
{
	struct perf_branch_cpu *cpu = raw_cpu_ptr(&perf_branch_cpu);
	bool outermost = cpu->paused == 1;

	/* Start first, or a PMI could take the frozen entries for its own history. */
	if (outermost)
		perf_branch_restart(cpu);

	barrier();
	raw_cpu_dec(perf_branch_cpu.paused);
	barrier();

	/* An NMI since then may have left the start to us again. */
	if (outermost)
		perf_branch_restart(cpu);

	arch_perf_branch_unmask(flags);
}

/* Fill @reader, within the pause that returned @flags, and end that pause. */
void perf_branch_read(struct perf_branch_reader *reader, unsigned long flags)
{
	if (reader->room)
		perf_recorder.read(reader);

	perf_branch_trace_unmask(flags);
	perf_branch_resume(flags);
}

/* Set up @reader for a snapshot of @size bytes.  Interrupts must be masked. */
void perf_branch_prepare(struct perf_branch_reader *reader, u32 size)
{
	reader->filter = raw_cpu_read(perf_branch_cpu.filter);
	if (reader->filter && !(reader->filter & PERF_BRANCH_FOREIGN))
		reader->room = min_t(u32, size / sizeof(*reader->entries), perf_recorder.depth);
}

/* Zero the rest of those @size bytes, and return the snapshot's result. */
long perf_branch_finish(struct perf_branch_reader *reader, u32 size)
{
	memset(reader->entries + reader->nr, 0, size - reader->nr * sizeof(*reader->entries));

	return reader->room ? (long)(reader->room * sizeof(*reader->entries)) : -ENOENT;
}

static noinline long perf_branch_copy(void *buf, u32 size, unsigned long flags)
{
	struct perf_branch_reader reader = { .entries = buf };

	perf_branch_prepare(&reader, size);
	perf_branch_read(&reader, flags);

	return perf_branch_finish(&reader, size);
}

/* The perf_snapshot_branch_stack callback.  Instrumentation would add branches. */
static noinstr long perf_branch_snapshot(void *buf, u32 size)
{
	unsigned long flags = perf_branch_pause();
	long ret;

	instrumentation_begin();
	perf_branch_trace_mask(flags);
	ret = perf_branch_copy(buf, size, flags);
	instrumentation_end();

	return ret;
}

/**
 * perf_branch_register - make the CPUs' recorder available outside PMIs
 * @recorder: its description, which is copied
 */
void __init perf_branch_register(const struct perf_branch_recorder *recorder)
{
	if (WARN_ON_ONCE(recorder->depth > PERF_BRANCH_MAX_DEPTH))
		return;

	perf_recorder = *recorder;
	static_call_update(perf_snapshot_branch_stack, perf_branch_snapshot);
}
