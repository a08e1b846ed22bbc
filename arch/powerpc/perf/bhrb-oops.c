// SPDX-License-Identifier: GPL-2.0
/*
 * Knowing a module's stubs among the last branches in an oops.
 */
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/perf_branch_oops.h>
#include <linux/uaccess.h>

/* Each function of a module calls ftrace from a stub. */
static bool in_ftrace_stub(unsigned long addr)
{
#if defined(CONFIG_MODULES) && defined(CONFIG_PPC_FTRACE_OUT_OF_LINE)
	struct module *mod;

	guard(rcu)();
	mod = __module_text_address(addr);
	return mod && addr - (unsigned long)mod->arch.ool_stubs <
		      mod->arch.ool_stub_count * sizeof(*mod->arch.ool_stubs);
#else
	return false;
#endif
}

/* A module's stub for a far call is seven instructions, and then the word "stub". */
bool arch_perf_branch_in_relay(unsigned long addr)
{
	u32 words[8];

	if (!is_module_text_address(addr) ||
	    copy_from_kernel_nofault(words, (void *)addr, sizeof(words)))
		return false;

	for (int i = 1; i < ARRAY_SIZE(words); i++)
		if (words[i] == 0x73747562)
			return true;

	return in_ftrace_stub(addr);
}
