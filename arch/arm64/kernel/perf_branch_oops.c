// SPDX-License-Identifier: GPL-2.0
/*
 * Knowing a module's stubs among the last branches in an oops.
 */
#include <linux/module.h>
#include <linux/perf_branch_oops.h>
#include <linux/uaccess.h>

#include <asm/insn.h>

/* A PLT entry is "adrp x16; add x16; br x16". */
static bool is_plt_entry(unsigned long addr)
{
	__le32 code[3];

	return !copy_from_kernel_nofault(code, (void *)addr, sizeof(code)) &&
	       aarch64_insn_is_adrp(le32_to_cpu(code[0])) &&
	       aarch64_insn_is_add_imm(le32_to_cpu(code[1])) &&
	       le32_to_cpu(code[2]) == aarch64_insn_gen_branch_reg(AARCH64_INSN_REG_16,
								   AARCH64_INSN_BRANCH_NOLINK);
}

bool arch_perf_branch_in_relay(unsigned long addr)
{
	return is_module_text_address(addr) &&
	       (is_plt_entry(addr) || is_plt_entry(addr - 2 * AARCH64_INSN_SIZE));
}
