// SPDX-License-Identifier: GPL-2.0
/*
 * The way in to the decoders, which keeps them within the bytes that they are given.
 */
#include <string.h>

#include "arch/decoder.h"

const struct arch *arch_with(unsigned int id)
{
	static const struct arch *const all[] = {
		[ARCH_X86]	= &arch_x86,
		[ARCH_ARM64]	= &arch_arm64,
		[ARCH_POWERPC]	= &arch_powerpc,
	};

	return id < ARRAY_SIZE(all) ? all[id] : NULL;
}

bool decode(const struct arch *arch, struct insn *insn, __u64 addr, const __u8 *bytes, size_t size)
{
	__u8 padded[PADDED_SIZE] = {};

	if (size > MAX_INSN_SIZE)
		size = MAX_INSN_SIZE;
	if (size)
		memcpy(padded, bytes, size);

	*insn = (struct insn) { .addr = addr };
	arch->decode(insn, padded);
	return (size_t)insn->size <= size;
}

bool mix_value(const struct op *op, __u64 a, __u64 b, __u64 *result)
{
	int bits = 8 * op->size;

	a &= ones(bits);
	switch (op->mix) {
	case MIX_PRODUCT:
		*result = a * b & ones(bits);
		return true;
	case MIX_LEADING_ZEROS:
		*result = a ? __builtin_clzll(a) - (64 - bits) : bits;
		return true;
	default:
		return false;
	}
}

void conceal(const struct arch *arch, __u8 *code, size_t size, __u64 addr)
{
	arch->conceal(code, size, addr);
}
