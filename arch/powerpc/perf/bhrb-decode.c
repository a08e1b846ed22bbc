// SPDX-License-Identifier: GPL-2.0
/*
 * From BHRB slots to branch entries.
 *
 * Slot 0 is the newest, and a slot of all zeroes ends the list.  A direct branch
 * takes one slot, and its target is in the instruction.  A branch through LR,
 * CTR or TAR takes two:
 *
 *	 63                       2   1   0
 *	+--------------------------+---+---+
 *	| target                   | 1 | P |	slot n, for those only
 *	+--------------------------+---+---+
 *	| address of the branch    | 0 | P |	slot n + 1
 *	+--------------------------+---+---+
 *
 * P is set if the branch was mispredicted.  An address of 0 stands for a branch
 * that the hardware failed to log.
 */
#include <linux/mm.h>
#include <linux/of.h>
#include <linux/text-patching.h>
#include <linux/uaccess.h>

#include <asm/pte-walk.h>
#include <asm/rtas.h>
#include <asm/sections.h>

#include "bhrb.h"

#define BHRB_MISPREDICTED	BIT_ULL(0)
#define BHRB_TARGET		BIT_ULL(1)
#define BHRB_ADDRESS		GENMASK_ULL(63, 2)

#define OP_BC			16
#define OP_B			18
#define OP_XL_FORM		19
#define XOP_BCLR		16
#define XOP_BCCTR		528
#define XOP_BCTAR		560
#define BO_ALWAYS		(0x14 << 21)

/* The code that runs with the MMU off, at addresses that look like user space. */
static struct bhrb_real_code {
	u64 start, size;
	bool firmware;		/* it need not have the kernel's byte order */
} bhrb_real_code[4] __ro_after_init;

void __init bhrb_find_real_code(void)
{
	struct device_node *opal __free(device_node) = of_find_node_by_path("/ibm,opal");
	struct bhrb_real_code *code = bhrb_real_code;

	*code++ = (struct bhrb_real_code) { 0, __end_interrupts - _stext };
	*code++ = (struct bhrb_real_code) { __pa_symbol(_stext), _etext - _stext };
#ifdef CONFIG_PPC_RTAS
	*code++ = (struct bhrb_real_code) { rtas.base, rtas.size, true };
#endif
	code->firmware = true;
	of_property_read_u64(opal, "opal-base-address", &code->start);
	of_property_read_u64(opal, "opal-runtime-size", &code->size);
}

/* A slot has no privilege level.  Where user code may be too, it is safer to lose that. */
static const struct bhrb_real_code *bhrb_real_code_at(u64 addr)
{
	if (is_kernel_addr(addr) || !__this_cpu_read(perf_branch_cpu.records_kernel))
		return NULL;

	for (int i = 0; i < ARRAY_SIZE(bhrb_real_code); i++)
		if (addr - bhrb_real_code[i].start < bhrb_real_code[i].size)
			return &bhrb_real_code[i];

	return NULL;
}

/*
 * A probe can fire while the hash MMU's code has a page marked busy.  An access
 * to that page would fault and wait for it for ever, so use the linear map.  Take
 * no reference: dropping the last one would need locks.  Interrupts are masked.
 */
static u32 bhrb_fetch_by_page(unsigned long addr)
{
	unsigned int shift;
	const void *code;
	pte_t *ptep, pte;
	u32 insn;

	if (!current->mm || addr >= TASK_SIZE)
		return 0;

	ptep = find_linux_pte(current->mm->pgd, addr, NULL, &shift);
	if (!ptep)
		return 0;

	pte = ptep_get(ptep);
	if (!pte_access_permitted(pte, false) || !pfn_valid(pte_pfn(pte)))
		return 0;

	code = pfn_to_kaddr(pte_pfn(pte)) + (addr & (BIT(shift ?: PAGE_SHIFT) - 1));
	if (copy_from_kernel_nofault(&insn, code, sizeof(insn)))
		return 0;

	/* Another thread may have unmapped the page meanwhile. */
	smp_rmb();
	return pte_pfn(ptep_get(ptep)) == pte_pfn(pte) ? insn : 0;
}

/* The instruction at @addr, or 0 if it cannot be read. */
static u32 bhrb_fetch(unsigned long addr)
{
	u32 insn;

	if (is_kernel_addr(addr))
		return copy_from_kernel_nofault(&insn, (void *)addr, sizeof(insn)) ? 0 : insn;

	/* In a context switch, the MMU changes to the next task before current does. */
	if (!radix_enabled() || __this_cpu_read(perf_branch_cpu.owner))
		return bhrb_fetch_by_page(addr);

	return copy_from_user_nofault(&insn, (void __user *)addr, sizeof(insn)) ? 0 : insn;
}

/* Where the direct branch @insn at @addr goes, or 0 if it is none. */
static unsigned long bhrb_target(u32 insn, unsigned long addr)
{
	/* Two words, as the decoder reads on if it finds a prefix. */
	u32 copy[2] = { insn };
	unsigned long target = branch_target(copy);

	if (!target || (insn & BRANCH_ABSOLUTE))
		return target;

	return target - (unsigned long)copy + addr;
}

/* The PERF_SAMPLE_BRANCH_* types that @insn belongs to, other than ANY. */
static u64 bhrb_classify(u32 insn)
{
	u64 cond = (insn & BO_ALWAYS) == BO_ALWAYS ? 0 : PERF_SAMPLE_BRANCH_COND;
	unsigned int xop = (insn >> 1) & 0x3ff;
	bool link = insn & BRANCH_SET_LINK;

	switch (insn >> 26) {
	case OP_B:
		cond = 0;
		fallthrough;
	case OP_BC:
		return cond | (link ? PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_CALL : 0);
	case OP_XL_FORM:
		if (xop != XOP_BCLR && xop != XOP_BCCTR && xop != XOP_BCTAR)
			break;
		if (link)
			return cond | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL;
		if (xop == XOP_BCLR)
			return cond | PERF_SAMPLE_BRANCH_ANY_RETURN;
		return cond | PERF_SAMPLE_BRANCH_IND_JUMP;
	}

	return 0;
}

static int bhrb_type(u64 types)
{
	bool cond = types & PERF_SAMPLE_BRANCH_COND;

	if (types & PERF_SAMPLE_BRANCH_IND_CALL)
		return PERF_BR_IND_CALL;
	if (types & PERF_SAMPLE_BRANCH_CALL)
		return cond ? PERF_BR_COND_CALL : PERF_BR_CALL;
	if (types & PERF_SAMPLE_BRANCH_ANY_RETURN)
		return cond ? PERF_BR_COND_RET : PERF_BR_RET;
	if (types & PERF_SAMPLE_BRANCH_IND_JUMP)
		return PERF_BR_IND;

	return cond ? PERF_BR_COND : PERF_BR_UNCOND;
}

/* Offer @reader the branch in @source, with its @target slot or 0. */
static void bhrb_offer(struct perf_branch_reader *reader, u64 source, u64 target, u64 recorded)
{
	struct perf_branch_entry entry = {
		.from		= source & BHRB_ADDRESS,
		.to		= target & BHRB_ADDRESS,
		.mispred	= (target ?: source) & BHRB_MISPREDICTED,
	};
	const struct bhrb_real_code *real = bhrb_real_code_at(entry.from);
	u32 insn = 0, types;

	entry.predicted = !entry.mispred;

	if ((!entry.to || perf_branch_needs_types(reader)) && !(real && real->firmware))
		insn = bhrb_fetch(real ? (unsigned long)__va(entry.from) : entry.from);
	if (!entry.to)
		entry.to = bhrb_target(insn, entry.from);

	/* If the instruction is unreadable, all that we know is that it passed MMCRA[IFM]. */
	types = insn ? bhrb_classify(insn) : recorded;
	if (!insn && (recorded & PERF_BRANCH_CALLS))
		types = PERF_SAMPLE_BRANCH_ANY_CALL |
			(target ? PERF_SAMPLE_BRANCH_IND_CALL : PERF_SAMPLE_BRANCH_CALL);
	if (insn && (reader->filter & PERF_SAMPLE_BRANCH_TYPE_SAVE))
		entry.type = bhrb_type(types);

	perf_branch_add(reader, &entry, real ? types | PERF_BRANCH_IN_KERNEL : types);
}

/*
 * Read no more of the @slots than it takes to fill @reader.  MMCR0[PMAE] must be
 * clear.  @recorded is the one type that MMCRA[IFM] lets through.
 */
void bhrb_decode(struct perf_branch_reader *reader, unsigned int slots, u64 recorded)
{
	u64 slot, target = 0;

	reader->hw_idx = -1ULL;

	for (int i = 0; i < slots && perf_branch_has_room(reader); i++) {
		slot = read_bhrb(i);
		if (!slot)
			break;

		if (slot & BHRB_TARGET) {
			target = slot;
			continue;
		}

		/* A slot without an address stands for branches that the CPU has failed to log. */
		if (slot & BHRB_ADDRESS)
			bhrb_offer(reader, slot, target, recorded);
		else if (!(reader->filter & PERF_BRANCH_PAST_GAPS))
			break;
		target = 0;
	}
}
