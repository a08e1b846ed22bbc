// SPDX-License-Identifier: GPL-2.0
/*
 * Reading many BRBE records quickly, for a reader that takes them all.
 *
 * Each record has registers of its own, so the reads are unrolled.  The flags of a
 * usual record come from a table, which the driver's full decoder has filled.
 */
#include <linux/bitfield.h>
#include <linux/perf_branch.h>

#include "arm_brbe.h"

/* The bits of BRBINF that index the table: the type, the level and the prediction. */
#define BRBE_TEMPLATE_BITS	GENMASK(13, 5)

/* A usual record has both addresses, is outside transactions, and is not at EL3. */
#define BRBE_UNUSUAL_BITS	(BRBINFx_EL1_VALID_MASK | BRBINFx_EL1_T | BRBINFx_EL1_LASTFAILED)

/* An entry, and the same memory as the registers that it is made from. */
union brbe_slot {
	struct perf_branch_entry entry;
	struct {
		u64 from, to, flags;
	};
};

static u64 brbe_templates[BIT(HWEIGHT32(BRBE_TEMPLATE_BITS))] __read_mostly;

void brbe_fill_templates(void)
{
	for (u64 i = 0; i < ARRAY_SIZE(brbe_templates); i++) {
		u64 brbinf = FIELD_PREP(BRBE_TEMPLATE_BITS, i) | BRBINFx_EL1_VALID_FULL;
		union brbe_slot slot = { };

		if (FIELD_GET(BRBINFx_EL1_EL_MASK, brbinf) != BRBINFx_EL1_EL_EL3)
			brbe_decode_record(&slot.entry, brbinf, 0, 0, 0);
		brbe_templates[i] = slot.flags;
	}
}

/* Turn the registers in @slot into an entry. */
static __always_inline void brbe_decode_slot(union brbe_slot *slot)
{
	u64 brbinf = slot->flags, exponent = FIELD_GET(BRBINFx_EL1_CC_EXP_MASK, brbinf);
	u64 cycles = FIELD_GET(BRBINFx_EL1_CC_MANT_MASK, brbinf);
	union brbe_slot usual = { .flags = brbe_templates[FIELD_GET(BRBE_TEMPLATE_BITS, brbinf)] };

	/* A count of cycles fits 16 bits up to this exponent. */
	if (unlikely((brbinf & (BRBE_UNUSUAL_BITS | BRBINFx_EL1_CCU)) != BRBINFx_EL1_VALID_FULL ||
		     exponent > 8 || !usual.flags)) {
		brbe_decode_record(&slot->entry, brbinf, slot->from, slot->to, 0);
		return;
	}

	usual.entry.cycles = exponent ? (cycles | 0x100) << (exponent - 1) : cycles;
	slot->flags = usual.flags;
}

/**
 * struct brbe_copy - the registers of a bank, on their way to a reader
 * @slot: where the next record goes
 * @end: where the room ends
 * @first: the number of the first record to copy
 * @mark: the start of the code at which the history ends
 * @mark_size: its size
 */
struct brbe_copy {
	union brbe_slot	*slot, *end;
	unsigned int	first;
	u64		mark, mark_size;
};

/* read_sysreg_s() for a @reg that the compiler knows, and the preprocessor does not. */
static __always_inline u64 brbe_read_register(const unsigned int reg)
{
	u64 value;

	asm volatile(DEFINE_MRS_S "mrs_s %0, %c1\n" UNDEFINE_MRS_S : "=r" (value) : "i" (reg));
	return value;
}

/* Copy the record @n.  Is another wanted after it? */
static __always_inline bool brbe_copy_one(struct brbe_copy *copy, const unsigned int n)
{
	union brbe_slot *slot = copy->slot;

	if (unlikely(n < copy->first))
		return true;

	slot->flags = brbe_read_register(SYS_BRBINF_EL1(n));
	if (unlikely(!(slot->flags & BRBINFx_EL1_VALID_MASK)))
		return false;

	slot->from = brbe_read_register(SYS_BRBSRC_EL1(n));
	slot->to = brbe_read_register(SYS_BRBTGT_EL1(n));
	copy->slot++;

	return likely(slot->from - copy->mark >= copy->mark_size && copy->slot != copy->end);
}

static __always_inline bool brbe_copy_four(struct brbe_copy *copy, const unsigned int n)
{
	return brbe_copy_one(copy, n) && brbe_copy_one(copy, n + 1) &&
	       brbe_copy_one(copy, n + 2) && brbe_copy_one(copy, n + 3);
}

static __always_inline bool brbe_copy_half(struct brbe_copy *copy, const unsigned int n)
{
	return brbe_copy_four(copy, n) && brbe_copy_four(copy, n + 4) &&
	       brbe_copy_four(copy, n + 8) && brbe_copy_four(copy, n + 12);
}

/* Give @reader the selected bank's records from @first on.  Does it want the next bank's? */
bool brbe_append_bank(struct perf_branch_reader *reader, unsigned int first)
{
	union brbe_slot *slots = (union brbe_slot *)reader->entries, *slot = slots + reader->nr;
	struct brbe_copy copy = {
		.slot		= slot,
		.end		= slots + reader->room,
		.first		= first,
		.mark		= perf_branch_marker.start,
		.mark_size	= perf_branch_mark_size(reader->filter),
	};
	bool more = brbe_copy_half(&copy, 0) && brbe_copy_half(&copy, 16);

	/* After a freeze, an NMI may wipe a record that we have begun to read. */
	for (; slot < copy.slot && (slot->from | slot->to); slot++)
		brbe_decode_slot(slot);

	reader->nr = slot - slots;
	return more && slot == copy.slot;
}
