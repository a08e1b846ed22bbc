// SPDX-License-Identifier: GPL-2.0
/*
 * Random bytes, as a damaged capture may hold.  The sanitizers do half of the checking.
 */
#include <string.h>

#include "tests/decoders/decoders.h"
#include "tests/random.h"

static bool is_sound_operand(struct operand operand)
{
	return operand.kind <= MEMORY && operand.reg >= 0 && operand.reg < NR_REGS;
}

static bool is_sound(const struct insn *insn, size_t size)
{
	if (insn->size < 1 || (size_t)insn->size > size || insn->size > MAX_INSN_SIZE ||
	    insn->nr_ops > MAX_OPS || insn->condition.reg >= NR_REGS)
		return false;

	for (const struct op *op = insn->ops; op < insn->ops + insn->nr_ops; op++)
		if (op->size > 8 || __builtin_popcount(op->size) != 1 || op->to.kind == CONSTANT ||
		    !is_sound_operand(op->to) || !is_sound_operand(op->a) ||
		    !is_sound_operand(op->b))
			return false;

	return true;
}

/* Bytes that make x86's prefixes, escapes and extreme numbers likely. */
static __u8 random_byte(bool biased)
{
	static const __u8 likely[] = {
		0x00, 0x0f, 0x38, 0x3a, 0x48, 0x62, 0x66, 0x67, 0x80, 0xc0, 0xc4, 0xc5, 0xf3, 0xff
	};

	return biased && chance(70) ? likely[roll(ARRAY_SIZE(likely))] : roll(256);
}

int check_random(const struct arch *arch, int runs)
{
	int faults = 0;

	seed_random(1, arch->id);
	for (int run = 0; run < runs; run++) {
		size_t size = 1 + roll(40);
		__u8 *code = must(malloc(size)), *concealed = must(malloc(size));
		__u64 addr = chance(50) ? -4ULL * roll(16) - 64 : (1ULL << 63) - roll(16);
		struct insn insn, after;

		for (size_t i = 0; i < size; i++)
			code[i] = run % 64 == 1 && i < 14 ? 0x66 : random_byte(run & 1);
		conceal(arch, memcpy(concealed, code, size), size, addr);

		for (size_t at = 0; decode(arch, &insn, addr + at, code + at, size - at);
		     at += insn.size) {
			bool kept = decode(arch, &after, addr + at, concealed + at, size - at) &&
				    after.size == insn.size && after.flow == insn.flow;

			/* On the others, random words can pass for pointers, which are wiped. */
			if (!is_sound(&insn, size - at) || (!kept && arch->id == ARCH_X86)) {
				if (faults++ < 10)
					printf("run %d: unsound at offset %zu\n", run, at);
				break;
			}
		}

		free(code);
		free(concealed);
	}

	return faults;
}
