// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a hold on the branch recorder: armed, taken, cut and released.
 *
 * Probes call their hooks outside their recursion protection.  So taking and
 * releasing must not be traced, and must not tell lockdep about masking interrupts.
 */
#include <linux/perf_branch_hold.h>

#include "branch.h"

DEFINE_PER_CPU(struct perf_branch_held, perf_branch_held);

DEFINE_STATIC_KEY_ARRAY_FALSE(perf_branch_hooks, PERF_BRANCH_NR_TRIGGERS);
DEFINE_PER_CPU(atomic_t [PERF_BRANCH_NR_TRIGGERS], perf_branch_hook_users);

/* Does this machine have a recorder that can be held? */
bool perf_branch_can_hold(void)
{
	return perf_recorder->read;
}

/*
 * Patch in a trigger's hook.  The hook still holds only on the CPUs where its count
 * of users is not 0, because other events get empty stacks during a hold.
 * @tp is the tracepoint if @trigger is that kind, and otherwise NULL.
 */
int perf_branch_arm(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tp)
		return tracepoint_arm_holds(tp);

	static_branch_inc(&perf_branch_hooks[trigger]);
	return 0;
}

void perf_branch_disarm(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tp)
		tracepoint_disarm_holds(tp);
	else
		static_branch_dec(&perf_branch_hooks[trigger]);
}

/* The per-CPU count of users that the trigger's hook tests. */
atomic_t __percpu *perf_branch_users_of(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tp)
		return tracepoint_hold_users(tp);

	return &perf_branch_hook_users[trigger];
}

/* Add @delta users on every CPU. */
void perf_branch_count_all(enum perf_branch_trigger trigger, struct tracepoint *tp, int delta)
{
	atomic_t __percpu *users = perf_branch_users_of(trigger, tp);
	int cpu;

	for_each_possible_cpu(cpu)
		atomic_add(delta, per_cpu_ptr(users, cpu));
}

/**
 * perf_branch_arm_all - have triggers hold on every CPU, until perf_branch_disarm_all()
 * @trigger: their kind
 * @tp: which one, if that is PERF_BRANCH_AT_TRACEPOINT; otherwise NULL
 *
 * Context: may sleep, and takes the CPU hotplug lock.
 * Return: 0, or for a tracepoint -ENOMEM.
 */
int perf_branch_arm_all(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	int err = perf_branch_arm(trigger, tp);

	if (!err)
		perf_branch_count_all(trigger, tp, 1);

	return err;
}

void perf_branch_disarm_all(enum perf_branch_trigger trigger, struct tracepoint *tp)
{
	perf_branch_count_all(trigger, tp, -1);
	perf_branch_disarm(trigger, tp);
}

/* Turn the pause that perf_branch_hold() has just begun into a hold. */
noinstr void __perf_branch_hold(unsigned long flags, const void *id, enum perf_branch_cut_kind kind,
				unsigned long start, unsigned long end, const void *hook)
{
	struct perf_branch_held *held = raw_cpu_ptr(&perf_branch_held);

	held->cut.kind = kind;
	held->cut.start = start;
	held->cut.end = end;
	held->cut.hook = hook;
	held->level = interrupt_context_level();
	held->was_running = raw_cpu_read(perf_branch_cpu.restart);
	held->heir = NULL;
	held->hidden = 0;
	barrier();
	held->id = id;

	arch_perf_branch_unmask(flags);
}

noinstr void __perf_branch_release(const void *id)
{
	unsigned long flags = arch_perf_branch_mask();
	struct perf_branch_held *held = raw_cpu_ptr(&perf_branch_held);

	/* The caller has checked the id, but preemption may have ended the hold since. */
	if (id && held->id == id) {
		id = held->heir;
		held->heir = NULL;
		WRITE_ONCE(held->id, id);
		if (!id) {
			perf_branch_resume(flags);
			return;
		}
	}

	arch_perf_branch_unmask(flags);
}

/* End any hold, because its task is about to leave the CPU.  Interrupts are off. */
notrace void perf_branch_cancel_hold(void)
{
	__this_cpu_write(perf_branch_held.heir, NULL);
	if (perf_branch_holder())
		__perf_branch_release(perf_branch_holder());
}

/* End any hold without starting the recorder, which the driver is about to reprogram. */
notrace void perf_branch_drop_hold(void)
{
	if (perf_branch_holder()) {
		__this_cpu_write(perf_branch_held.id, NULL);
		barrier();
		__this_cpu_write(perf_branch_cpu.restart, false);
		__this_cpu_dec(perf_branch_cpu.paused);
	}
}

static bool perf_branch_enters(const struct perf_branch_search *search, u64 to, unsigned long func)
{
	return search->recorder->enters ? search->recorder->enters(to, func) : to == func;
}

static bool perf_branch_in_thunk(const struct perf_branch_search *search, u64 addr)
{
	return search->recorder->in_thunk && search->recorder->in_thunk(addr);
}

static bool perf_branch_in_tracer(const struct perf_branch_search *search, u64 addr)
{
	return search->recorder->in_tracer && search->recorder->in_tracer(addr);
}

static bool perf_branch_is_cut(const struct perf_branch_search *search, u64 from, u64 to)
{
	switch (search->cut.kind) {
	case PERF_BRANCH_LEAVING:
		return from >= search->cut.start && from < search->cut.end;
	case PERF_BRANCH_ENTERING:
		return perf_branch_enters(search, to, search->cut.start);
	default:
		return to == search->cut.start;
	}
}

/* The next state of the search, for an entry that is not the branch at the cut. */
static enum perf_branch_progress perf_branch_before_cut(const struct perf_branch_search *search,
							u64 from, u64 to, u32 types)
{
	u64 sure = PERF_SAMPLE_BRANCH_ANY;

	if (search->cut.kind == PERF_BRANCH_RETURNING)
		sure |= PERF_SAMPLE_BRANCH_ANY_RETURN;

	/*
	 * This filter records the branch at the cut, so search on.  But no tracer runs in
	 * user space: an entry from there means that the branch is not to be found.
	 */
	if (search->filter & sure)
		return perf_branch_privilege(to) == PERF_SAMPLE_BRANCH_USER ?
		       PERF_BRANCH_CUT_LOST : PERF_BRANCH_BEFORE_CUT;

	/* The filter may have left it out, so stop at the first entry that need not be ours. */
	if (!(search->filter & types) ||
	    perf_branch_enters(search, to, (unsigned long)search->cut.hook) ||
	    perf_branch_in_tracer(search, from) ||
	    (search->cut.kind == PERF_BRANCH_RETURNING && perf_branch_in_thunk(search, from)))
		return PERF_BRANCH_BEFORE_CUT;

	return PERF_BRANCH_PAST_CUT;
}

/* The next state of the search, for an entry that is part of a return into the tracer. */
static enum perf_branch_progress perf_branch_in_return(struct perf_branch_search *search, u64 from)
{
	unsigned long inner;

	/* Search on for the jump into the thunk, unless a filter by type has left that out. */
	if (perf_branch_in_thunk(search, from))
		return search->filter & PERF_SAMPLE_BRANCH_ANY ? PERF_BRANCH_AT_CUT :
								 PERF_BRANCH_PAST_CUT;

	/* The function may have returned to another tracer first, and that one to ours. */
	inner = search->return_hook_at ? search->return_hook_at(from) : 0;
	if (!inner)
		return PERF_BRANCH_PAST_CUT;

	search->cut.start = inner;
	return PERF_BRANCH_BEFORE_CUT;
}

/**
 * perf_branch_cut - is the next older entry the tracer's?
 * @search: the state of the search, which is over once this has returned false
 * @from: the entry's source
 * @to: its target
 * @types: its types, which matter only under a filter by type
 *
 * How many entries the tracer has used depends on the compiler, the mitigations
 * and on what else is attached, so they are never counted.
 *
 * Return: true if it is the tracer's, or if the cut is lost.
 */
bool perf_branch_cut(struct perf_branch_search *search, u64 from, u64 to, u32 types)
{
	bool returning = search->cut.kind == PERF_BRANCH_RETURNING;

	switch (search->progress) {
	case PERF_BRANCH_BEFORE_CUT:
		if (!perf_branch_is_cut(search, from, to))
			search->progress = perf_branch_before_cut(search, from, to, types);
		else if (returning)
			search->progress = perf_branch_in_return(search, from);
		else
			search->progress = PERF_BRANCH_AT_CUT;
		break;
	case PERF_BRANCH_AT_CUT:
		if (returning)
			search->progress = perf_branch_in_return(search, from);
		else if (search->cut.kind == PERF_BRANCH_LEAVING ||
			 !(perf_branch_in_tracer(search, from) ||
			   perf_branch_in_tracer(search, to)))
			search->progress = PERF_BRANCH_PAST_CUT;
		break;
	default:
		break;
	}

	return search->progress != PERF_BRANCH_PAST_CUT;
}

/*
 * Should perf_branch_add() drop this entry as the tracer's?  If @reader->search is
 * still set after the last entry, the traced code's last branch was not found.
 */
bool perf_branch_skip(struct perf_branch_reader *reader, u64 from, u64 to, u32 *types)
{
	struct perf_branch_search *search = reader->search;

	if (perf_branch_cut(search, from, to, *types))
		return true;

	/* If the function returned through a thunk, this is the jump there.  Call it a return. */
	if (search->cut.kind == PERF_BRANCH_RETURNING && (search->filter & PERF_SAMPLE_BRANCH_ANY))
		*types |= PERF_SAMPLE_BRANCH_ANY_RETURN;

	reader->search = NULL;
	return false;
}

/* Set up @search for this CPU's hold.  NULL if the tracer's branches are not recorded. */
noinline struct perf_branch_search *perf_branch_begin_search(struct perf_branch_search *search)
{
	*search = (struct perf_branch_search) {
		.cut		= *this_cpu_ptr(&perf_branch_held.cut),
		.filter		= perf_branch_filter(),
		.recorder	= perf_recorder,
		.return_hook_at	= IS_ENABLED(CONFIG_TRACEPOINTS) ? trace_return_hook_at : NULL,
	};

	if (!__this_cpu_read(perf_branch_held.was_running))
		search->progress = PERF_BRANCH_CUT_LOST;

	return __this_cpu_read(perf_branch_cpu.records_kernel) ? search : NULL;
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
notrace long perf_branch_snapshot_held(const void *id, void *buf, u32 size)
{
	struct perf_branch_search search;
	unsigned long flags;

	if (!perf_branch_holder()) {
		memset(buf, 0, size);
		return -ENOENT;
	}

	/* Check the level: a BPF timer's callback has the id of the program it interrupts. */
	flags = arch_perf_branch_mask();
	if (!perf_branch_is_held(id) ||
	    raw_cpu_read(perf_branch_held.level) != interrupt_context_level())
		return perf_branch_copy_none(buf, size, flags);

	/* The hold has stopped the recorder, so a nested pause needs only to be counted. */
	raw_cpu_inc(perf_branch_cpu.paused);
	return perf_branch_copy(buf, size, flags, &search);
}
