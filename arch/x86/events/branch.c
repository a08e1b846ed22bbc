// SPDX-License-Identifier: GPL-2.0
/*
 * Branch filters for Intel's LBR and AMD's LBRv2.
 *
 * The hardware filter is coarse, has errata, and is shared by all the events of
 * a CPU.  So each entry is filtered again, by the type of its instruction.
 */
#include <linux/perf_branch.h>
#include <linux/text-patching.h>

#include "perf_event.h"

static const int x86_branch_sel_map[PERF_SAMPLE_BRANCH_MAX_SHIFT] = {
	[PERF_SAMPLE_BRANCH_USER_SHIFT]		= X86_BR_USER,
	[PERF_SAMPLE_BRANCH_KERNEL_SHIFT]	= X86_BR_KERNEL,
	[PERF_SAMPLE_BRANCH_ANY_SHIFT]		= X86_BR_ANY,
	[PERF_SAMPLE_BRANCH_ANY_CALL_SHIFT]	= X86_BR_ANY_CALL,
	[PERF_SAMPLE_BRANCH_ANY_RETURN_SHIFT]	= X86_BR_RET | X86_BR_IRET | X86_BR_SYSRET,
	[PERF_SAMPLE_BRANCH_IND_CALL_SHIFT]	= X86_BR_IND_CALL,
	[PERF_SAMPLE_BRANCH_ABORT_TX_SHIFT]	= X86_BR_ABORT,
	[PERF_SAMPLE_BRANCH_IN_TX_SHIFT]	= X86_BR_IN_TX,
	[PERF_SAMPLE_BRANCH_NO_TX_SHIFT]	= X86_BR_NO_TX,
	[PERF_SAMPLE_BRANCH_COND_SHIFT]		= X86_BR_JCC,
	[PERF_SAMPLE_BRANCH_CALL_STACK_SHIFT]	= X86_BR_CALL | X86_BR_IND_CALL | X86_BR_RET |
						  X86_BR_CALL_STACK,
	[PERF_SAMPLE_BRANCH_IND_JUMP_SHIFT]	= X86_BR_IND_JMP,
	[PERF_SAMPLE_BRANCH_CALL_SHIFT]		= X86_BR_CALL | X86_BR_ZERO_CALL,
	[PERF_SAMPLE_BRANCH_TYPE_SAVE_SHIFT]	= X86_BR_TYPE_SAVE,
};

/* The X86_BR_* mask for a branch_sample_type. */
int x86_branch_sel(u64 filter)
{
	unsigned long bits = filter;
	int bit, br_sel = 0;

	for_each_set_bit(bit, &bits, PERF_SAMPLE_BRANCH_MAX_SHIFT)
		br_sel |= x86_branch_sel_map[bit];

	return br_sel;
}

/* The PERF_SAMPLE_BRANCH_* types that ask for a branch of an X86_BR_* @type. */
static u32 x86_branch_types(int type)
{
	switch (type & ~X86_BR_PLM) {
	case X86_BR_JCC:
		return PERF_SAMPLE_BRANCH_COND;
	case X86_BR_CALL:
		return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_CALL |
		       PERF_SAMPLE_BRANCH_CALL_STACK;
	case X86_BR_IND_CALL:
		return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL |
		       PERF_SAMPLE_BRANCH_CALL_STACK;
	case X86_BR_ZERO_CALL:
		return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_CALL;
	case X86_BR_SYSCALL:
	case X86_BR_IRQ:
	case X86_BR_INT:
		return PERF_SAMPLE_BRANCH_ANY_CALL;
	case X86_BR_RET:
		return PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_CALL_STACK;
	case X86_BR_IRET:
	case X86_BR_SYSRET:
		return PERF_SAMPLE_BRANCH_ANY_RETURN;
	case X86_BR_IND_JMP:
		return PERF_SAMPLE_BRANCH_IND_JUMP;
	case X86_BR_ABORT:
		return PERF_SAMPLE_BRANCH_ABORT_TX;
	default:
		return 0;
	}
}

/* Arch LBR logs the type of most branches, so on it every event gets types, asked for or not. */
static u64 x86_with_free_types(u64 filter)
{
	if (cpu_feature_enabled(X86_FEATURE_ARCH_LBR))
		filter |= PERF_SAMPLE_BRANCH_TYPE_SAVE;

	return filter;
}

/* perf_branch_add() for a branch of an X86_BR_* @type, which may be X86_BR_NONE. */
bool x86_branch_add(struct perf_branch_reader *reader, struct perf_branch_entry entry, int type)
{
	u32 types = x86_branch_types(type);

	if (x86_with_free_types(reader->filter) & PERF_SAMPLE_BRANCH_TYPE_SAVE)
		entry.type = common_branch_type(type);

	/* Each entry of a stack is a call, even if its code is paged out or has a uprobe by now. */
	if (perf_branch_is_user_stack(reader->filter) && entry.to != entry.from + CALL_INSN_SIZE)
		types |= PERF_SAMPLE_BRANCH_CALL_STACK;

	return perf_branch_add(reader, &entry, types);
}

/* A freeze at an overflow loses the branches up to the NMI, and only counters gain by it. */
static bool x86_lbr_should_freeze(struct cpu_hw_events *cpuc, u64 filter)
{
	if (!__this_cpu_read(perf_branch_cpu.hardware) || (filter & PERF_SAMPLE_BRANCH_CALL_STACK))
		return false;

	/* The NMI would overwrite the kernel's branches.  Early PEBS gets its IP from them. */
	if (__this_cpu_read(perf_branch_cpu.records_kernel) ||
	    (cpuc->n_pebs && x86_pmu.intel_cap.pebs_format < 2))
		return true;

	/* Among the user's branches no mark would show the gap, so spare software events that. */
	return !(filter & PERF_BRANCH_SHARED);
}

/* Choose the filter that ->enable_all() is about to program. */
void x86_pmu_update_lbr(struct cpu_hw_events *cpuc)
{
	u64 filter = 0;

	if (!x86_pmu.lbr_config)
		return;

	for (int i = 0; cpuc->lbr_users && i < cpuc->n_events; i++) {
		struct perf_event *event = cpuc->event_list[i];

		/* Only the events that use the LBR have had a filter set up. */
		if (event->hw.branch_reg.reg)
			filter = perf_branch_union(filter, event->attr.branch_sample_type);
	}
	if (cpuc->lbr_select)
		filter |= PERF_BRANCH_FOREIGN;
	if (cpuc->lbr_contents == X86_LBR_RESTORED && !(filter & PERF_SAMPLE_BRANCH_CALL_STACK))
		cpuc->lbr_contents = X86_LBR_USED;

	filter = perf_branch_update(filter);
	cpuc->lbr_freezes = x86_lbr_should_freeze(cpuc, filter);
	x86_lbr_check_pebs(cpuc);
	cpuc->lbr_contents = X86_LBR_USED;

	if (filter != cpuc->lbr_filter) {
		cpuc->lbr_filter = filter;
		x86_pmu.lbr_config(filter, &cpuc->lbr_config);
	}
}

static struct perf_branch_reader x86_lbr_stack_reader(struct cpu_hw_events *cpuc)
{
	return (struct perf_branch_reader) {
		.entries	= cpuc->lbr_entries,
		.types		= cpuc->lbr_types,
		.room		= x86_pmu.lbr_nr,
		.filter		= cpuc->lbr_filter | PERF_SAMPLE_BRANCH_COUNTERS,
	};
}

/* A reader that fills cpuc->lbr_entries for the samples of a PMI. */
struct perf_branch_reader x86_pmi_reader(struct cpu_hw_events *cpuc)
{
	struct perf_branch_reader reader = x86_lbr_stack_reader(cpuc);

	/* In a pause the LBR is stopped, so it lacks the branches that led to this PMI. */
	cpuc->lbr_gap = perf_branch_paused();

	if (perf_branch_stale() && cpuc->lbr_guest != X86_LBR_SHARED)
		reader.room = 0;

	return reader;
}

void x86_pmu_read_lbr(struct cpu_hw_events *cpuc)
{
	struct perf_branch_reader reader = x86_pmi_reader(cpuc);

	x86_pmu.lbr_read(&reader);

	cpuc->lbr_stack.nr = reader.nr;
	cpuc->lbr_stack.hw_idx = reader.hw_idx;
}

/* An event that asks only for branch counters gets the branch types of its leader. */
static u64 x86_event_branches(struct perf_event *event)
{
	u64 filter = event->attr.branch_sample_type;

	if (branch_sample_counters(event) && !(filter & PERF_BRANCH_TYPES))
		filter |= event->group_leader->attr.branch_sample_type & ~PERF_BRANCH_PRIVILEGES;

	return x86_with_free_types(filter);
}

union x86_lbr_view {
	struct perf_branch_stack stack;
	u8 room[struct_size_t(struct perf_branch_stack, entries, MAX_LBR_ENTRIES)];
};

static DEFINE_PER_CPU(union x86_lbr_view, x86_lbr_view);

/*
 * The part of cpuc->lbr_stack that @event may see, valid until the next call.
 * With @counters, the entries keep the counter log in their reserved bits.
 */
struct perf_branch_stack *x86_pmu_lbr_view(struct perf_event *event, bool counters)
{
	struct perf_branch_stack *view = &this_cpu_ptr(&x86_lbr_view)->stack;
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct perf_branch_reader all = x86_lbr_stack_reader(cpuc);
	struct perf_branch_reader reader = {
		.entries	= view->entries,
		.room		= MAX_LBR_ENTRIES,
		.filter		= x86_event_branches(event),
	};

	/* A pause leaves out kernel branches only. */
	if (cpuc->lbr_gap && (reader.filter & PERF_SAMPLE_BRANCH_KERNEL))
		reader.room = 0;
	if (cpuc->lbr_guest == X86_LBR_SHARED && event->attr.exclude_guest)
		reader.room = 0;

	all.nr = cpuc->lbr_stack.nr;
	perf_branch_select(&reader, &all);

	for (int i = 0; !counters && i < reader.nr; i++)
		view->entries[i].reserved = 0;

	view->nr = reader.nr;
	view->hw_idx = cpuc->lbr_stack.hw_idx;
	return view;
}
