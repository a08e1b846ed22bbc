// SPDX-License-Identifier: GPL-2.0
/*
 * One branch recorder for all users of a CPU: its filter, wipes and pauses.
 */
#include <linux/kallsyms.h>
#include <linux/perf_branch.h>
#include <linux/syscore_ops.h>

#include "branch.h"

#define PERF_BRANCH_WAIVERS	(PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES)

static const struct perf_branch_recorder perf_no_recorder;
const struct perf_branch_recorder *perf_recorder __read_mostly = &perf_no_recorder;

DEFINE_PER_CPU(struct perf_branch_cpu, perf_branch_cpu);
struct perf_branch_marker perf_branch_marker __read_mostly;

/**
 * perf_branch_union - the narrowest filter that serves two users
 * @a: a filter, or 0 for no user
 * @b: another
 *
 * Return: the filter, or 0 if both are 0.
 */
u64 perf_branch_union(u64 a, u64 b)
{
	u64 filter = a | b;

	if (!a || !b)
		return filter;

	/* These bits ask for less to be recorded, so they count only if both users set them. */
	filter &= ~((a ^ b) & PERF_BRANCH_WAIVERS);
	if (!(a & PERF_BRANCH_TX) || !(b & PERF_BRANCH_TX))
		filter &= ~PERF_BRANCH_TX;

	return filter;
}

/**
 * perf_branch_covers - does a filter record all that a user wants?
 * @filter: what the recorder runs with
 * @wanted: the user's branch_sample_type
 *
 * Return: true if the user's view of the recorder would have no gaps.
 */
bool perf_branch_covers(u64 filter, u64 wanted)
{
	if (!filter || (filter & (PERF_BRANCH_FOREIGN | PERF_BRANCH_STANDBY)))
		return false;

	/* A return removes the newest entry of any type, so a stack must match exactly. */
	if ((filter | wanted) & PERF_SAMPLE_BRANCH_CALL_STACK)
		return !((filter ^ wanted) & (PERF_SAMPLE_BRANCH_CALL_STACK | PERF_BRANCH_TYPES |
					      PERF_BRANCH_PRIVILEGES));

	/* Without either of these bits, branches are wanted in and outside transactions. */
	if ((filter & PERF_BRANCH_TX) && (((wanted & PERF_BRANCH_TX) ?: PERF_BRANCH_TX) & ~filter))
		return false;

	if (filter & PERF_SAMPLE_BRANCH_ANY)
		filter |= PERF_BRANCH_TYPES;
	if (filter & PERF_SAMPLE_BRANCH_ANY_CALL)
		filter |= PERF_BRANCH_CALLS;

	return !(wanted & ~filter & (PERF_BRANCH_TYPES | PERF_BRANCH_PRIVILEGES));
}

/**
 * perf_branch_select - give one user its part of a read that several share
 * @reader: the user's
 * @all: has read with the union of their filters, and kept the types
 */
void perf_branch_select(struct perf_branch_reader *reader, const struct perf_branch_reader *all)
{
	bool untyped = all->filter & ~reader->filter & PERF_SAMPLE_BRANCH_TYPE_SAVE;

	for (int i = 0; i < all->nr && perf_branch_has_room(reader); i++)
		if (perf_branch_add(reader, &all->entries[i], all->types[i]) && untyped)
			reader->entries[reader->nr - 1].type = PERF_BR_UNKNOWN;
}

/* Must the core switch call stacks?  While there is a hardware event, its driver does that. */
static bool perf_branch_keeps_stacks(struct perf_branch_cpu *cpu, u64 filter)
{
	return (filter & PERF_SAMPLE_BRANCH_CALL_STACK) && !cpu->hardware;
}

static bool perf_branch_must_restore(struct perf_branch_cpu *cpu, u64 filter)
{
	return perf_branch_keeps_stacks(cpu, filter) && perf_branch_stale();
}

/* Wipe the stopped recorder, or give it a new task's call stack.  It then runs with @filter. */
static void perf_branch_wipe(struct perf_branch_cpu *cpu, u64 filter)
{
	/* An NMI must not read the old entries under the new filter, so let it find none. */
	WRITE_ONCE(cpu->filter, 0);
	barrier();

	/* PEBS would read past a blank entry, and a return would pop one off a call stack. */
	cpu->blanked = !cpu->hardware && !(filter & PERF_SAMPLE_BRANCH_CALL_STACK) &&
		       perf_recorder->blank;
	if (cpu->blanked)
		perf_recorder->blank();
	else if (perf_branch_must_restore(cpu, filter))
		perf_recorder->switch_stack(current, true);
	else
		perf_recorder->wipe();

	if (cpu->owner)
		cpu->owner = current;

	barrier();
	WRITE_ONCE(cpu->filter, filter);
}

/* perf_branch_wipe() for a recorder that is running.  Interrupts are off. */
static void perf_branch_pause_and_wipe(struct perf_branch_cpu *cpu)
{
	unsigned long flags = arch_perf_branch_mask();

	perf_branch_pause();
	perf_branch_wipe(cpu, cpu->filter);
	perf_branch_resume(flags);
}

/*
 * The hardware events' filter wins, and software events see only what it covers.
 * So no software event can make a hardware event fail, multiplex, or lose depth.
 * Among software events, one that wants a history wins over one that wants a stack.
 * Any event wins over standby.
 */
static u64 perf_branch_choose(struct perf_branch_cpu *cpu)
{
	u64 software = cpu->guest ? 0 : cpu->software;

	if (cpu->hardware)
		return cpu->hardware | (software & PERF_SAMPLE_BRANCH_TYPE_SAVE) |
		       (software & PERF_BRANCH_TYPES ? PERF_BRANCH_SHARED : 0);

	if (software)
		return perf_branch_in_mode(software, !(software & PERF_BRANCH_TYPES));

	return cpu->guest ? 0 : cpu->standby;
}

static bool perf_branch_records_kernel(u64 filter)
{
	/* The core must not stop a recorder that it cannot read, so it needs no holds or marks. */
	if (!perf_recorder->read)
		return false;

	if (perf_recorder->kernel == PERF_BRANCH_KERNEL_ON_REQUEST)
		return filter & PERF_SAMPLE_BRANCH_KERNEL;

	return perf_recorder->kernel == PERF_BRANCH_KERNEL_ALWAYS;
}

/**
 * perf_branch_update - settle the filter of this CPU's recorder, and wipe it if need be
 * @hardware: the union of what the scheduled hardware events ask for
 *
 * Context: the driver's ->pmu_enable(), while the recorder is still stopped.
 * Return: the filter to program, or 0 to leave the recorder off.
 */
u64 perf_branch_update(u64 hardware)
{
	struct perf_branch_cpu *cpu = this_cpu_ptr(&perf_branch_cpu);
	bool must_wipe = hardware && cpu->blanked;
	u64 old = cpu->filter, filter;

	cpu->hardware = hardware;
	filter = perf_branch_choose(cpu);
	cpu->records_kernel = perf_branch_records_kernel(filter);
	must_wipe |= perf_branch_must_restore(cpu, filter);
	if (filter == old && !must_wipe)
		return filter;

	/* The driver is about to program the recorder, so the end of a hold must not start it. */
	cpu->restart = false;
	perf_branch_cancel_hold();

	/* The driver wipes at a context switch only if it has events, so otherwise do it here. */
	if ((s64)filter > 0)
		must_wipe |= !perf_branch_covers(old ?: cpu->before_guest, filter) ||
			     (!hardware && perf_branch_stale());

	if (must_wipe)
		perf_branch_wipe(cpu, filter);
	else
		WRITE_ONCE(cpu->filter, filter);

	perf_branch_recheck();
	return filter;
}

/* Have the driver call perf_branch_update(): now, or when our caller enables the PMU. */
static void perf_branch_cycle_pmu(struct perf_branch_cpu *cpu)
{
	u64 filter = perf_branch_choose(cpu);
	struct pmu *pmu;

	lockdep_assert_irqs_disabled();

	if (filter == cpu->filter && !perf_branch_must_restore(cpu, filter))
		return;

	pmu = perf_recorder->pmu();
	if (pmu) {
		perf_pmu_disable(pmu);
		perf_pmu_enable(pmu);
	}
}

/*
 * What the software events ask for has changed.  In a context switch the next task's
 * events will change it again, so leave the update to perf_branch_sched_in().
 */
void perf_branch_reprogram(void)
{
	struct perf_branch_cpu *cpu = this_cpu_ptr(&perf_branch_cpu);

	if (!cpu->owner)
		perf_branch_cycle_pmu(cpu);
}

#ifdef CONFIG_PERF_BRANCH_RECORDER
/*
 * Software events are about to be scheduled out and in again.  Keep the recorder
 * from going off meanwhile, which would lose the call stack.  Return the PMU to
 * enable afterwards, or NULL.
 */
struct pmu *perf_branch_before_resched(void)
{
	struct perf_branch_cpu *cpu = this_cpu_ptr(&perf_branch_cpu);
	struct pmu *pmu = perf_branch_keeps_stacks(cpu, cpu->filter) ? perf_recorder->pmu() : NULL;

	if (pmu)
		perf_pmu_disable(pmu);

	return pmu;
}
#endif

/* The next task becomes current before the recorder is wiped, so note whose entries these are. */
void perf_branch_sched_out(void)
{
	struct perf_branch_cpu *cpu = this_cpu_ptr(&perf_branch_cpu);

	if (!cpu->filter || (cpu->filter & PERF_BRANCH_STANDBY))
		return;

	perf_branch_cancel_hold();
	WRITE_ONCE(cpu->owner, current);

	/* The recorder can run on during the save, as it records no kernel calls. */
	if (perf_branch_keeps_stacks(cpu, cpu->filter))
		perf_recorder->switch_stack(current, false);
}

void perf_branch_sched_in(void)
{
	struct perf_branch_cpu *cpu = this_cpu_ptr(&perf_branch_cpu);

	if (!cpu->owner)
		return;

	perf_branch_cycle_pmu(cpu);
	perf_branch_recheck();

	/* With a hardware event, the driver's ->sched_task() has wiped it. */
	if (perf_branch_in_use() && !cpu->hardware && perf_branch_stale())
		perf_branch_pause_and_wipe(cpu);

	WRITE_ONCE(cpu->owner, NULL);
}

/* Wipe the recorder if it is on, and have the driver program it afresh. */
void perf_branch_refresh(void)
{
	struct pmu *pmu;

	guard(irqsave)();

	pmu = perf_recorder->pmu && perf_branch_on() ? perf_recorder->pmu() : NULL;
	if (!pmu)
		return;

	perf_pmu_disable(pmu);
	perf_branch_wipe(this_cpu_ptr(&perf_branch_cpu), perf_branch_filter());
	perf_pmu_enable(pmu);
}

/* The old program's addresses mean nothing in the new one, and its calls will never return. */
void perf_branch_exec(void)
{
	if (perf_branch_filter() & PERF_SAMPLE_BRANCH_USER)
		perf_branch_refresh();
}

/* The boot CPU keeps its events while the system sleeps, but not its registers. */
static void perf_branch_wake(void *unused)
{
	perf_branch_refresh();
}

static struct syscore perf_branch_syscore = {
	.ops = &(const struct syscore_ops) { .resume = perf_branch_wake },
};

static __always_inline void perf_branch_restart(struct perf_branch_cpu *cpu)
{
	if (READ_ONCE(cpu->restart)) {
		WRITE_ONCE(cpu->restart, false);
		cpu->restarted = true;
		arch_perf_branch_start();
	}
}

static noinstr void perf_branch_nothing(void)
{
	barrier();
}

/* A filter by type may leave out the way out of perf_branch_resume().  Take other branches. */
static __always_inline void perf_branch_mark_by_type(void)
{
	int turns = 2;

	perf_branch_nothing();
	do {
		OPTIMIZER_HIDE_VAR(turns);
	} while (--turns);
}

/**
 * perf_branch_resume - end a pause, and unmask interrupts
 * @flags: what arch_perf_branch_mask() returned
 *
 * Only the outermost pause starts the recorder, and only if it was running before
 * or the driver has tried to start it since.  This is noinstr because a probe in
 * here could begin a pause of its own, whose end would hit the probe again.
 */
noinstr void perf_branch_resume(unsigned long flags)
{
	struct perf_branch_cpu *cpu = raw_cpu_ptr(&perf_branch_cpu);
	bool outermost = cpu->paused == 1;

	/* Start before the count drops, or a PMI could take the frozen entries for current. */
	if (outermost)
		perf_branch_restart(cpu);
	if (unlikely((cpu->filter & PERF_BRANCH_TYPES) != PERF_SAMPLE_BRANCH_ANY))
		perf_branch_mark_by_type();

	barrier();
	raw_cpu_dec(perf_branch_cpu.paused);
	barrier();

	/* An NMI just before the decrement may have stopped it again, and set ->restart. */
	if (outermost)
		perf_branch_restart(cpu);

	arch_perf_branch_unmask(flags);
}

/**
 * perf_branch_register - tell the core of the CPUs' recorder
 * @recorder: its description, which is never freed.  All kinds of core share it.
 *
 * Context: may sleep.  It must come before any event uses the recorder.
 * Return: 0, -EINVAL if it is too deep, or -EBUSY if there is one already.
 */
int perf_branch_register(const struct perf_branch_recorder *recorder)
{
	struct perf_branch_marker *marker = &perf_branch_marker;
	unsigned long offset;

	if (WARN_ON_ONCE(recorder->depth > PERF_BRANCH_MAX_DEPTH))
		return -EINVAL;

	if (cmpxchg(&perf_recorder, &perf_no_recorder, recorder) != &perf_no_recorder)
		return -EBUSY;

	marker->start = (unsigned long)dereference_kernel_function_descriptor(perf_branch_resume);
	kallsyms_lookup_size_offset(marker->start, &marker->size, &offset);
	register_syscore(&perf_branch_syscore);

	if (recorder->read)
		perf_branch_snapshot_init();

	return 0;
}
