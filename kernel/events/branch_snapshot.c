// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots of the branch recorder: the history that was asked for, or an error.
 */
#include <linux/bpf.h>
#include <linux/instrumentation.h>
#include <linux/kallsyms.h>
#include <linux/perf_branch.h>

#include "branch.h"

/**
 * struct perf_branch_claim - what a CPU's snapshots were turned on for
 * @rank: of the events that have a say
 * @history: the union of their filters, less those for call stacks
 * @stack: the union of those
 *
 * A snapshot belongs to no event, so the events that may be its own must all be served.
 * Only a privileged user can take snapshots.  If such a user has an event that takes no
 * samples, that can have no other purpose, and it outranks those that do.
 */
struct perf_branch_claim {
	int	rank;
	u64	history;
	u64	stack;
};

static void perf_branch_add_claim(struct perf_event *event, void *data)
{
	int rank = is_sampling_event(event) ? 1 : 2;
	struct perf_branch_claim *claim = data;

	if (!(event->attach_state & PERF_ATTACH_SNAPSHOTS) || rank < claim->rank)
		return;

	if (rank > claim->rank)
		*claim = (struct perf_branch_claim) { rank };

	if (branch_sample_call_stack(event))
		claim->stack |= event->attr.branch_sample_type;
	else
		claim->history |= event->attr.branch_sample_type;
}

/* Another user's event may have taken the recorder, or the counter that ours waits for. */
static noinline bool perf_branch_check_claim(void)
{
	/* Unless a privileged event says otherwise, the program wants the kernel's history. */
	struct perf_branch_claim claim = {
		.history = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL,
	};
	bool served;

	perf_iterate_this_cpu(perf_branch_add_claim, &claim);
	served = perf_branch_covers(perf_branch_filter(), claim.history ?: claim.stack);

	__this_cpu_write(perf_branch_cpu.as_asked, served);
	return served;
}

/* Is the recorder's filter the one that was asked for? */
static __always_inline bool perf_branch_as_asked(void)
{
	return likely(__this_cpu_read(perf_branch_cpu.as_asked)) || perf_branch_check_claim();
}

DEFINE_PER_CPU(struct perf_branch_overflow, perf_branch_overflow);

/* The trigger of the BPF program that is running: the id of its hold, or PERF_BRANCH_STOPPER. */
static const void *perf_branch_caller(void)
{
#ifdef CONFIG_BPF_SYSCALL
	struct perf_branch_overflow *overflow = this_cpu_ptr(&perf_branch_overflow);

	if (overflow->trigger && overflow->bpf_ctx == current->bpf_ctx)
		return overflow->trigger;
#ifdef CONFIG_PERF_BRANCH_HOLD
	if (current->bpf_ctx)
		return current->bpf_ctx->trigger;
#endif
#endif
	return NULL;
}

/* The recorder had stopped before this pause.  Was that for the caller's own trigger? */
static noinline bool perf_branch_stopped_for_caller(void)
{
	unsigned int others = __this_cpu_read(perf_branch_cpu.paused) - 1;

	if (perf_branch_can_read(perf_branch_caller()))
		return others == 1;

	return perf_branch_caller() == PERF_BRANCH_STOPPER && !others;
}

/* Read the stopped recorder into @buf.  Return the number of entries, or -ENOENT. */
static __always_inline int perf_branch_copy(void *buf, u32 size, struct perf_branch_search *search)
{
	struct perf_branch_reader reader = {
		.entries	= buf,
		.room		= umin(size / sizeof(*reader.entries), perf_recorder->depth),
		.filter		= perf_branch_filter() & ~PERF_SAMPLE_BRANCH_COUNTERS,
		.search		= search,
	};

	/* Under a filter by type, tools rely on seeing past their own earlier snapshots. */
	if (!(reader.filter & PERF_SAMPLE_BRANCH_ANY))
		reader.filter |= PERF_BRANCH_PAST_GAPS;

	if (!reader.room || perf_branch_stale())
		return -ENOENT;

	perf_recorder->read(&reader);
	return reader.room && perf_branch_has_found(search) ? reader.nr : -ENOENT;
}

/* Give a snapshot's result for @nr entries in @buf, or for the error @nr, and zero the rest. */
noinline long perf_branch_pad(void *buf, u32 size, int nr)
{
	u32 used = max(nr, 0) * sizeof(struct perf_branch_entry);

	memset(buf + used, 0, size - used);
	if (nr < 0)
		return nr;

	return umin(size / sizeof(struct perf_branch_entry), perf_recorder->depth) *
	       sizeof(struct perf_branch_entry);
}

static long perf_branch_snapshot(void *buf, u32 size);

/* The code of perf_branch_snapshot().  Without KALLSYMS, its size is 0. */
static unsigned long perf_branch_snapshot_start __read_mostly;
static unsigned long perf_branch_snapshot_size __read_mostly;

/* Is the caller in its own hold, without the branch at the cut in the recorder? */
static noinline bool perf_branch_misses_cut(void)
{
#ifdef CONFIG_PERF_BRANCH_HOLD
	struct perf_branch_search search;
	struct perf_branch_entry entry;

	return perf_branch_can_read(perf_branch_caller()) &&
	       perf_branch_copy(&entry, sizeof(entry), perf_branch_begin_search(&search)) < 0;
#else
	return false;
#endif
}

/* With call depth tracking, a call arrives in the padding before the function. */
static bool perf_branch_in_snapshot(u64 to)
{
	return to - perf_branch_snapshot_start < perf_branch_snapshot_size ||
	       perf_branch_enters(perf_recorder, to, (unsigned long)perf_branch_snapshot);
}

/*
 * An overflow freezes the recorder some time before its interrupt, and nothing says so.
 * But then the entries do not lead to our own stop: into the snapshot if that has found the
 * recorder @running, and otherwise through the hold's cut.  That they end in the hold's hook
 * would not do, as other probes run that too.
 */
static bool perf_branch_froze_early(const struct perf_branch_entry *entry, int nr, bool running)
{
	if (!__this_cpu_read(perf_branch_cpu.hardware) || !perf_branch_has_kernel() ||
	    !(perf_branch_filter() & PERF_SAMPLE_BRANCH_ANY) || !perf_branch_snapshot_size)
		return false;

	if (!running)
		return perf_branch_misses_cut();

	for (; nr > 0; nr--, entry++)
		if (entry->spec != PERF_BR_SPEC_WRONG_PATH)
			return !perf_branch_in_snapshot(entry->to);

	return false;
}

static noinline int perf_branch_copy_history(void *buf, u32 size, unsigned long flags)
{
	bool running = perf_branch_was_running();
	int nr;

	guard(perf_branch_masked)(flags);

	if (!perf_branch_as_asked() ||
	    (!running && perf_branch_has_kernel() && !perf_branch_stopped_for_caller()))
		return -ENOENT;

	nr = perf_branch_copy(buf, size, NULL);
	return perf_branch_froze_early(buf, nr, running) ? -ENOENT : nr;
}

/* The perf_snapshot_branch_stack callback.  Instrumentation would add branches. */
static noinstr long perf_branch_snapshot(void *buf, u32 size)
{
	unsigned long flags = arch_perf_branch_mask();
	long ret = -ENOENT;

	if (likely(perf_branch_in_use())) {
		perf_branch_pause();
		instrumentation_begin();
		ret = perf_branch_copy_history(buf, size, flags);
		instrumentation_end();
		perf_branch_resume(flags);
	} else {
		arch_perf_branch_unmask(flags);
	}

	instrumentation_begin();
	ret = perf_branch_pad(buf, size, ret);
	instrumentation_end();
	return ret;
}

/* The recorder can be read, so offer snapshots. */
void perf_branch_snapshot_init(void)
{
	void *code = dereference_kernel_function_descriptor(perf_branch_snapshot);
	unsigned long offset;

	perf_branch_snapshot_start = (unsigned long)code;
	kallsyms_lookup_size_offset((unsigned long)code, &perf_branch_snapshot_size, &offset);
	static_call_update(perf_snapshot_branch_stack, perf_branch_snapshot);
}

/* A snapshot that is the current task's user call stack, or else -ENOENT. */
long perf_branch_snapshot_stack(void *buf, u32 size)
{
	unsigned long flags;
	int nr = -ENOENT;

	if (!perf_recorder->read)
		return perf_branch_pad(buf, size, nr);

	flags = arch_perf_branch_mask();
	if (perf_branch_is_user_stack(perf_branch_filter())) {
		perf_branch_pause();
		scoped_guard(perf_branch_masked, flags)
			nr = perf_branch_copy(buf, size, NULL);
		perf_branch_resume(flags);
	} else {
		arch_perf_branch_unmask(flags);
	}

	return perf_branch_pad(buf, size, nr);
}

#ifdef CONFIG_PERF_BRANCH_HOLD
static __always_inline int perf_branch_copy_held(const void *id, void *buf, u32 size, u32 resume)
{
	struct perf_branch_search search, *wanted;
	unsigned long flags;
	int nr = -ENOENT;

	if (!perf_branch_holder())
		return nr;

	flags = arch_perf_branch_mask();
	scoped_guard(perf_branch_masked, flags) {
		if (!perf_branch_can_read(id) || !perf_branch_as_asked())
			break;

		wanted = perf_branch_begin_search(&search);
		search.resume = resume;
		nr = perf_branch_copy(buf, size, wanted);
	}
	arch_perf_branch_unmask(flags);

	return nr;
}

/**
 * perf_branch_snapshot_held - the history as it stood when a trigger fired
 * @id: the trigger's hold
 * @buf: as for the perf_snapshot_branch_stack call
 * @size: likewise
 *
 * Return: as that call does.  -ENOENT also if there is no such hold, or the
 * traced code's last branch is no longer in the recorder.
 */
long perf_branch_snapshot_held(const void *id, void *buf, u32 size)
{
	return perf_branch_pad(buf, size, perf_branch_copy_held(id, buf, size, 0));
}

#ifdef CONFIG_PERF_BRANCH_LOG
/**
 * perf_branch_read_piece - the branches between two triggers
 * @id: the later one's hold
 * @entries: where they go, newest first
 * @room: how many fit there.  The recorder has up to perf_branch_depth().
 * @resume: the low half of the address at which the earlier one has gone on with the traced code
 *
 * Return: how many there are.  The last arrives at @resume, if the recorder reaches that far back.
 */
unsigned int perf_branch_read_piece(const void *id, struct perf_branch_entry *entries,
				    unsigned int room, u32 resume)
{
	return max(perf_branch_copy_held(id, entries, room * sizeof(*entries), resume), 0);
}

unsigned int perf_branch_depth(void)
{
	return perf_recorder->depth;
}
#endif
#endif
