// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's LBRv2 as perf's branch recorder.
 *
 * Slot 0 is the newest.  Each has a FROM and a TO register, with flags above the
 * addresses, and a TO of 0 ends the list.
 */
#include <linux/bitfield.h>
#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/perf_branch.h>
#include <linux/text-patching.h>

#include <asm/msr.h>
#include <asm/sections.h>

#include "../perf_event.h"

#define LBR_FROM(slot)		(MSR_AMD_SAMP_BR_FROM + 2 * (slot))
#define LBR_TO(slot)		(LBR_FROM(slot) + 1)

#define FROM_MISPREDICTED	BIT_ULL(63)
#define TO_ERRONEOUS		BIT_ULL(61)	/* erratum 1452 */
/* The bits "valid" and "speculative", which read as an enum perf_branch_spec. */
#define TO_SPEC			GENMASK_ULL(63, 62)

static_assert(PERF_BR_SPEC_NA == 0 && PERF_BR_SPEC_WRONG_PATH == 1 &&
	      PERF_BR_NON_SPEC_CORRECT_PATH == 2 && PERF_BR_SPEC_CORRECT_PATH == 3);

/* Is @addr in kernel code?  Finding a module or BPF program is slow, so cache the last page. */
static __always_inline bool amd_lbr_can_peek(struct perf_branch_reader *reader, unsigned long addr)
{
	if (__is_kernel_text(addr) || (addr | ~PAGE_MASK) == reader->scratch)
		return true;

	/* Anybody can branch to the vsyscall page, which counts as text but may not be mapped. */
	if (!kernel_ip(addr) || !kernel_text_address(addr) || in_gate_area_no_mm(addr))
		return false;

	reader->scratch = addr | ~PAGE_MASK;
	return true;
}

/* Is the instruction at @addr one of the common branches?  False only means "not sure". */
static __always_inline bool amd_lbr_is_branch(struct perf_branch_reader *reader, unsigned long addr)
{
	const u8 *code = (const u8 *)addr;

	if (!amd_lbr_can_peek(reader, addr))
		return false;

	switch (code[0]) {
	case RET_INSN_OPCODE:
	case CALL_INSN_OPCODE:
	case JMP32_INSN_OPCODE:
	case JMP8_INSN_OPCODE:
	case 0x70 ... 0x7f:	/* Jcc rel8 */
		return true;
	case 0x0f:		/* Jcc rel32 */
		return offset_in_page(addr + 1) && (code[1] & 0xf0) == 0x80;
	default:
		return false;
	}
}

/* The source may be an instruction that the CPU has fused with the branch behind it. */
static noinline void amd_lbr_add_decoded(struct perf_branch_reader *reader,
					 struct perf_branch_entry entry)
{
	int offset, type = branch_type_fused(entry.from, entry.to, 0, &offset);

	entry.from += offset;
	x86_branch_add(reader, entry, type);
}

static void amd_lbr_read(struct perf_branch_reader *reader)
{
	unsigned int sign = boot_cpu_data.x86_virt_bits - 1;
	bool decode = perf_branch_needs_types(reader);

	reader->hw_idx = 0;

	for (int i = 0; i < x86_pmu.lbr_nr && perf_branch_has_room(reader); i++) {
		u64 from, to = native_rdmsrq(LBR_TO(i));
		struct perf_branch_entry entry;

		if (!to)
			break;
		if (!(to & TO_SPEC) || (to & TO_ERRONEOUS))
			continue;

		from = native_rdmsrq(LBR_FROM(i));
		entry = (struct perf_branch_entry) {
			.from		= sign_extend64(from, sign),
			.to		= sign_extend64(to, sign),
			.mispred	= !!(from & FROM_MISPREDICTED),
			.predicted	= !(from & FROM_MISPREDICTED),
			.spec		= FIELD_GET(TO_SPEC, to),
		};

		if (!decode && amd_lbr_is_branch(reader, entry.from))
			perf_branch_add(reader, &entry, 0);
		else
			amd_lbr_add_decoded(reader, entry);
	}
}

static void amd_lbr_blank(void)
{
	native_wrmsrq(LBR_TO(0), 0);
}

/* amd_pmu_lbr_reset() also resets the filter, which the next ->pmu_enable() may be too late for. */
static void amd_lbr_wipe(void)
{
	x86_recorder_wipe();
	native_wrmsrq(MSR_AMD64_LBR_SELECT, this_cpu_read(cpu_hw_events.lbr_config));
}

static __always_inline void amd_lbr_record_two(void)
{
	int turns = 3;

	arch_perf_branch_start();
	do {
		OPTIMIZER_HIDE_VAR(turns);
	} while (--turns);
	arch_perf_branch_stop();
}

/* The manual does not promise that a slot which we have written moves down as a branch does. */
static bool __init amd_lbr_can_blank(void)
{
	int slot = 0;

	guard(irqsave)();

	amd_pmu_lbr_reset();
	amd_lbr_record_two();
	amd_lbr_blank();
	amd_lbr_record_two();

	while (slot < x86_pmu.lbr_nr - 1 && native_rdmsrq(LBR_TO(slot)))
		slot++;

	return slot && slot < x86_pmu.lbr_nr - 1 && native_rdmsrq(LBR_TO(slot + 1));
}

static struct perf_branch_recorder amd_recorder __ro_after_init = {
	.wipe		= amd_lbr_wipe,
	.reserve	= x86_recorder_reserve,
	.release	= x86_recorder_release,
	.pmu		= x86_recorder_pmu,
	.enters		= x86_recorder_enters,
	.in_thunk	= x86_recorder_in_thunk,
	.in_entry	= x86_recorder_in_entry,
};

void __init amd_recorder_init(void)
{
	x86_pmu.lbr_read = amd_lbr_read;
	x86_pmu.lbr_config = amd_pmu_lbr_config;
	x86_pmu.lbr_reset = amd_pmu_lbr_reset;
	x86_pmu.recorder = &amd_recorder;
	amd_recorder.depth = x86_pmu.lbr_nr;

	/* Only the driver for PerfMonV2 runs the LBR. */
	if (x86_pmu.version >= 2 &&
	    x86_recorder_set_switch(MSR_AMD_DBG_EXTN_CFG, DBG_EXTN_CFG_LBRV2EN)) {
		amd_recorder.read = amd_lbr_read;
		amd_recorder.blank = amd_lbr_can_blank() ? amd_lbr_blank : NULL;
	}
}
