// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's LBR as perf's branch recorder.
 *
 * The model-specific LBR is a ring, whose newest slot the TOS register names.  In
 * Arch LBR and in PEBS records, slot 0 is the newest.
 * Either way, a slot with both addresses 0 ends the list.
 */
#include <linux/bitfield.h>
#include <linux/kallsyms.h>
#include <linux/perf_branch.h>

#include <asm/fpu/xstate.h>
#include <asm/msr.h>

#include "../perf_event.h"

/* In the formats without LBR_INFO, flags take the top bits of the addresses. */
#define FROM_MISPREDICTED	BIT_ULL(63)
#define FROM_IN_TX		BIT_ULL(62)
#define FROM_ABORT		BIT_ULL(61)
#define TO_CYCLES		GENMASK_ULL(63, 48)

#define NO_INFO			(PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES)

/* Offer @entry to @reader.  With @decode, find its type from the instruction first. */
static __always_inline bool intel_lbr_add(struct perf_branch_reader *reader,
					  struct perf_branch_entry entry, bool decode)
{
	if (decode)
		return x86_branch_add(reader, entry,
				      branch_type(entry.from, entry.to, entry.abort));

	return perf_branch_add(reader, &entry, 0);
}

void intel_pmu_lbr_read_32(struct perf_branch_reader *reader)
{
	bool decode = perf_branch_needs_types(reader);
	u32 tos = native_rdmsrq(x86_pmu.lbr_tos);

	reader->hw_idx = tos;

	for (int i = 0; i < x86_pmu.lbr_nr && perf_branch_has_room(reader); i++) {
		u64 both = native_rdmsrq(x86_pmu.lbr_from + ((tos - i) & (x86_pmu.lbr_nr - 1)));
		struct perf_branch_entry entry = {
			.from	= lower_32_bits(both),
			.to	= upper_32_bits(both),
		};

		if (!both)
			break;

		intel_lbr_add(reader, entry, decode);
	}
}

/* LBR_INFO's top three bits, as the flags of an entry. */
#define FLAGS(m, p, t, a)	{ .mispred = (m), .predicted = (p), .in_tx = (t), .abort = (a) }

static const struct perf_branch_entry intel_lbr_flags[] = {
	FLAGS(0, 1, 0, 0), FLAGS(0, 1, 0, 1), FLAGS(0, 1, 1, 0), FLAGS(0, 1, 1, 1),
	FLAGS(1, 0, 0, 0), FLAGS(1, 0, 0, 1), FLAGS(1, 0, 1, 0), FLAGS(1, 0, 1, 1),
};

static __always_inline void intel_lbr_fill(struct perf_branch_entry *entry, u64 from, u64 to,
					   u64 info)
{
	*entry = intel_lbr_flags[info / LBR_INFO_ABORT];
	entry->from = from;
	entry->to = to;
	entry->cycles = info & LBR_INFO_CYCLES;
}

static struct perf_branch_entry intel_lbr_without_info(u64 from, u64 to)
{
	struct perf_branch_entry entry = { .from = from, .to = to };

	if (x86_pmu.lbr_has_info)
		return entry;

	if (x86_pmu.lbr_from_flags) {
		entry.from = sign_extend64(from, x86_pmu.lbr_has_tsx ? 60 : 62);
		entry.mispred = !!(from & FROM_MISPREDICTED);
		entry.predicted = !entry.mispred;
	}
	if (x86_pmu.lbr_has_tsx) {
		from = lbr_from_signext_quirk_rd(from);
		entry.in_tx = !!(from & FROM_IN_TX);
		entry.abort = !!(from & FROM_ABORT);
	}
	if (x86_pmu.lbr_to_cycles) {
		entry.to = sign_extend64(to, 47);
		entry.cycles = FIELD_GET(TO_CYCLES, to);
	}

	return entry;
}

/* The bits of LBR_INFO that mean something on this CPU. */
static u64 intel_lbr_info_mask(void)
{
	return x86_pmu.lbr_has_tsx ? ~0ULL : ~(LBR_INFO_IN_TX | LBR_INFO_ABORT);
}

/* The common case, in a loop of its own: append up to @nr entries, from @slot back. */
static noinline void intel_lbr_append_ring(struct perf_branch_reader *reader, u32 slot, u32 nr)
{
	struct perf_branch_entry *entry = reader->entries + reader->nr;
	struct perf_branch_entry *end = entry + min(nr, reader->room - reader->nr);
	u32 from_msr = x86_pmu.lbr_from, to_msr = x86_pmu.lbr_to, info_msr = x86_pmu.lbr_info;
	u64 mark = perf_branch_marker.start, mark_size = perf_branch_mark_size(reader->filter);
	u64 valid = intel_lbr_info_mask();
	u32 mask = x86_pmu.lbr_nr - 1;

	for (; entry < end; entry++, slot = (slot - 1) & mask) {
		u64 from = native_rdmsrq(from_msr + slot);
		u64 to = native_rdmsrq(to_msr + slot);

		if (!(from | to))
			break;

		intel_lbr_fill(entry, from, to, native_rdmsrq(info_msr + slot) & valid);
		if (unlikely(from - mark < mark_size))
			end = entry;
	}

	reader->nr = entry - reader->entries;
}

/* The same from @tos back, for as long as @reader searches.  Return: how many slots are done. */
static noinline u32 intel_lbr_search_ring(struct perf_branch_reader *reader, u32 tos)
{
	u64 mark_size = perf_branch_mark_size(reader->filter), valid = intel_lbr_info_mask();
	u32 i, nr = x86_pmu.lbr_nr;

	for (i = 0; i < nr && reader->search && perf_branch_has_room(reader); i++) {
		u32 slot = (tos - i) & (nr - 1);
		u64 from = native_rdmsrq(x86_pmu.lbr_from + slot);
		u64 to = native_rdmsrq(x86_pmu.lbr_to + slot);

		if (!(from | to))
			return nr;
		if (perf_branch_drops(reader, from, to))
			continue;

		intel_lbr_fill(&reader->entries[reader->nr++], from, to,
			       native_rdmsrq(x86_pmu.lbr_info + slot) & valid);
		if (unlikely(from - perf_branch_marker.start < mark_size))
			return nr;
	}

	return i;
}

void intel_pmu_lbr_read_64(struct perf_branch_reader *reader)
{
	bool has_info = x86_pmu.lbr_has_info && (reader->filter & NO_INFO) != NO_INFO;
	bool decode = perf_branch_needs_types(reader);
	u32 tos = native_rdmsrq(x86_pmu.lbr_tos);
	bool taken = false;
	u32 i = 0;

	reader->hw_idx = tos;

	if (reader->search && has_info && !x86_pmu.lbr_double_abort &&
	    perf_branch_wants_all(reader))
		i = intel_lbr_search_ring(reader, tos);

	for (; i < x86_pmu.lbr_nr && perf_branch_has_room(reader); i++) {
		u32 slot = (tos - i) & (x86_pmu.lbr_nr - 1);
		struct perf_branch_entry entry;
		u64 from, to;

		if (has_info && !x86_pmu.lbr_double_abort && perf_branch_takes_all(reader)) {
			intel_lbr_append_ring(reader, slot, x86_pmu.lbr_nr - i);
			break;
		}

		from = native_rdmsrq(x86_pmu.lbr_from + slot);
		to = native_rdmsrq(x86_pmu.lbr_to + slot);

		/* A fault at address 0 has a target, but is no call. */
		if (!from && (!to || (reader->filter & PERF_SAMPLE_BRANCH_CALL_STACK)))
			break;

		if (has_info)
			intel_lbr_fill(&entry, from, to, intel_lbr_info_mask() &
				       native_rdmsrq(x86_pmu.lbr_info + slot));
		else
			entry = intel_lbr_without_info(from, to);

		/* These CPUs log an abort twice, and only the older entry has the flag. */
		if (entry.abort && x86_pmu.lbr_double_abort && taken)
			reader->nr--;

		taken = intel_lbr_add(reader, entry, decode);
	}
}

/* LBR_INFO's branch types.  The rest are "other", and must be decoded. */
static const struct {
	u32 types;
	u32 type;
} arch_lbr_types[] = {
	{ PERF_SAMPLE_BRANCH_COND,					PERF_BR_COND },
	{ PERF_SAMPLE_BRANCH_IND_JUMP,					PERF_BR_IND },
	{ 0,								PERF_BR_UNCOND },
	{ PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ANY_CALL |
	  PERF_SAMPLE_BRANCH_CALL_STACK,				PERF_BR_IND_CALL },
	{ PERF_SAMPLE_BRANCH_CALL | PERF_SAMPLE_BRANCH_ANY_CALL |
	  PERF_SAMPLE_BRANCH_CALL_STACK,				PERF_BR_CALL },
	{ PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_CALL_STACK, PERF_BR_RET },
};

/* The counter log travels in an entry's reserved bits, until a sample is made of it. */
static_assert(64 - PERF_BRANCH_ENTRY_INFO_BITS_MAX > LBR_INFO_BR_CNTR_NUM * LBR_INFO_BR_CNTR_BITS);

/* Add a slot of Arch LBR or of a PEBS record. */
static noinline void intel_lbr_add_slot(struct perf_branch_reader *reader, u64 from, u64 to,
					u64 info)
{
	bool decode = cpu_feature_enabled(X86_FEATURE_ARCH_LBR) || perf_branch_needs_types(reader);
	unsigned int type = FIELD_GET(LBR_INFO_BR_TYPE, info);
	struct perf_branch_entry entry;

	intel_lbr_fill(&entry, from, to, info);
	if (reader->filter & PERF_SAMPLE_BRANCH_COUNTERS)
		entry.reserved = (info >> LBR_INFO_BR_CNTR_OFFSET) & LBR_INFO_BR_CNTR_FULL_MASK;

	if (x86_pmu.lbr_br_type && type < ARRAY_SIZE(arch_lbr_types)) {
		entry.type = arch_lbr_types[type].type;
		perf_branch_add(reader, &entry, arch_lbr_types[type].types);
		return;
	}

	/* Arch LBR gives all ones for a source at a privilege level that it does not record. */
	if (intel_lbr_add(reader, entry, decode) && from == U64_MAX &&
	    !(reader->filter & PERF_BRANCH_NO_SOURCE))
		reader->nr--;
}

/* Read a list that has the newest slot first, from @slots or else from Arch LBR's registers. */
static __always_inline void intel_lbr_read_list(struct perf_branch_reader *reader,
						const struct lbr_entry *slots)
{
	bool arch = cpu_feature_enabled(X86_FEATURE_ARCH_LBR);
	unsigned int nr_types = x86_pmu.lbr_br_type ? ARRAY_SIZE(arch_lbr_types) : 0;
	bool counters = reader->filter & PERF_SAMPLE_BRANCH_COUNTERS;
	bool append = !counters && perf_branch_wants_all(reader);
	u64 mark = perf_branch_marker.start, mark_size = perf_branch_mark_size(reader->filter);
	u64 valid = ~0ULL;

	if (arch && !x86_pmu.lbr_mispred)
		valid &= ~LBR_INFO_MISPRED;
	if (arch && !x86_pmu.lbr_timed_lbr)
		valid &= ~LBR_INFO_CYCLES;

	for (int i = 0; i < x86_pmu.lbr_nr && perf_branch_has_room(reader); i++) {
		u64 from = slots ? slots[i].from : native_rdmsrq(x86_pmu.lbr_from + i);
		u64 to = slots ? slots[i].to : native_rdmsrq(x86_pmu.lbr_to + i);
		unsigned int type;
		u64 info;

		if (unlikely(!from) && !to)
			break;

		info = (slots ? slots[i].info : native_rdmsrq(x86_pmu.lbr_info + i)) & valid;
		if (arch && !(info & LBR_INFO_CYC_CNT_VALID))
			info &= ~LBR_INFO_CYCLES;

		type = FIELD_GET(LBR_INFO_BR_TYPE, info);
		if (likely(append && type < nr_types)) {
			struct perf_branch_entry *next = &reader->entries[reader->nr];

			if (perf_branch_drops(reader, from, to))
				continue;

			reader->nr++;
			intel_lbr_fill(next, from, to, info);
			next->type = arch_lbr_types[type].type;
			if (unlikely(from - mark < mark_size))
				break;
		} else {
			intel_lbr_add_slot(reader, from, to, info);
		}
	}
}

static noinline void intel_lbr_read_slots(struct perf_branch_reader *reader,
					  const struct lbr_entry *slots)
{
	if (slots)
		intel_lbr_read_list(reader, slots);
}

void intel_pmu_arch_lbr_read(struct perf_branch_reader *reader)
{
	intel_lbr_read_list(reader, NULL);
}

void intel_pmu_arch_lbr_read_xsave(struct perf_branch_reader *reader)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct x86_perf_task_context_arch_lbr_xsave *area = cpuc->lbr_xsave;

	/* On standby no event keeps the buffer, which another CPU may be freeing. */
	if (!area || cpuc->lbr_xsave_busy || (perf_branch_filter() & PERF_BRANCH_STANDBY)) {
		intel_pmu_arch_lbr_read(reader);
		return;
	}

	/* A snapshot in an NMI can interrupt this read, and must not reuse the buffer. */
	cpuc->lbr_xsave_busy = true;
	barrier();
	xsaves(&area->xsave, XFEATURE_MASK_LBR);

	/* Nothing is stored in the init state, or while KVM has a guest's XSS loaded. */
	if (area->xsave.header.xfeatures & XFEATURE_MASK_LBR)
		intel_lbr_read_slots(reader, area->lbr.entries);
	else
		intel_pmu_arch_lbr_read(reader);
	barrier();
	cpuc->lbr_xsave_busy = false;
}

/*
 * The CPU writes PEBS records in a pause too, with entries that lead to the start of the pause.
 * Could the buffered record of @ip be one of those?  @newest is its first slot.
 */
static bool intel_pebs_in_pause(struct cpu_hw_events *cpuc, const struct lbr_entry *newest,
				unsigned long ip)
{
	unsigned long size, offset;

	if (!kernel_ip(ip) || (cpuc->lbr_filter & PERF_SAMPLE_BRANCH_CALL_STACK) ||
	    !(perf_branch_paused() || __this_cpu_read(perf_branch_cpu.restarted)))
		return false;

	/* Under a filter by type, a right record need not lead to its address either. */
	if (!(cpuc->lbr_filter & PERF_SAMPLE_BRANCH_ANY) ||
	    !kallsyms_lookup_size_offset(ip, &size, &offset))
		return true;

	return newest->from != ip && ip - newest->to > offset &&
	       !x86_recorder_enters(newest->to, ip - offset);
}

void intel_pmu_store_pebs_lbrs(struct lbr_entry *lbr, unsigned long ip)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct perf_branch_reader reader = x86_pmi_reader(cpuc);
	bool buffered = cpuc->n_pebs == cpuc->n_large_pebs;

	intel_lbr_read_slots(&reader, lbr);
	cpuc->lbr_stack.nr = reader.nr;

	/* The state of the registers applies to a single record, but not to a buffer of them. */
	if (buffered)
		cpuc->lbr_gap = intel_pebs_in_pause(cpuc, lbr, ip);
	if (buffered || cpu_feature_enabled(X86_FEATURE_ARCH_LBR))
		cpuc->lbr_stack.hw_idx = -1ULL;
	else
		cpuc->lbr_stack.hw_idx = native_rdmsrq(x86_pmu.lbr_tos);
}

static void intel_lbr_read(struct perf_branch_reader *reader)
{
	/* Every event gets Arch LBR's types, which perf_branch_select() must not clear. */
	if (cpu_feature_enabled(X86_FEATURE_ARCH_LBR))
		reader->filter &= ~PERF_SAMPLE_BRANCH_TYPE_SAVE;

	/* A guest's entries are in the registers before the filter has PERF_BRANCH_FOREIGN. */
	if (this_cpu_read(cpu_hw_events.lbr_select))
		reader->room = 0;
	else
		x86_pmu.lbr_read(reader);
}

static void intel_lbr_blank(void)
{
	u32 slot = native_rdmsrq(x86_pmu.lbr_tos) & (x86_pmu.lbr_nr - 1);

	native_wrmsrq(x86_pmu.lbr_from + slot, 0);
	if (x86_pmu.intel_cap.lbr_format != LBR_FORMAT_32)
		native_wrmsrq(x86_pmu.lbr_to + slot, 0);

	this_cpu_write(cpu_hw_events.last_task_ctx, NULL);
}

static int intel_lbr_reserve(u64 filter, int cpu)
{
	/* These cores' threads share LBR_SELECT, and only hardware events take turns with it. */
	if (!cpu_feature_enabled(X86_FEATURE_ARCH_LBR) && x86_pmu.lbr_sel_map &&
	    !(x86_pmu.flags & PMU_FL_NO_HT_SHARING) && __max_threads_per_core > 1)
		return -EOPNOTSUPP;

	return x86_recorder_reserve(filter, cpu);
}

static struct perf_branch_recorder intel_recorder __ro_after_init = {
	.wipe		= x86_recorder_wipe,
	.reserve	= intel_lbr_reserve,
	.release	= x86_recorder_release,
	.pmu		= x86_recorder_pmu,
	.switch_stack	= intel_pmu_lbr_switch_task,
	.enters		= x86_recorder_enters,
	.in_thunk	= x86_recorder_in_thunk,
	.in_entry	= x86_recorder_in_entry,
};

void __init intel_recorder_init(void)
{
	bool arch = cpu_feature_enabled(X86_FEATURE_ARCH_LBR);

	x86_pmu.lbr_config = intel_pmu_lbr_config;
	x86_pmu.recorder = &intel_recorder;
	intel_recorder.depth = x86_pmu.lbr_nr;

	if (x86_pmu_has_lbr_callstack())
		intel_recorder.stack_cache = x86_get_pmu(smp_processor_id())->task_ctx_cache;

	/* One write wipes Arch LBR, so blanking an entry would save nothing. */
	if (!arch)
		intel_recorder.blank = intel_lbr_blank;

	/* Core 2 and Bonnell have no filter in hardware. */
	if (!x86_pmu.lbr_sel_map)
		intel_recorder.kernel = PERF_BRANCH_KERNEL_ALWAYS;

	/* Perfmon version 1 never runs the LBR. */
	if (x86_pmu.version >= 2 &&
	    x86_recorder_set_switch(arch ? MSR_ARCH_LBR_CTL : MSR_IA32_DEBUGCTLMSR,
				    arch ? ARCH_LBR_CTL_LBREN : DEBUGCTLMSR_LBR))
		intel_recorder.read = intel_lbr_read;
}
