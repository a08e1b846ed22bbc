// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping the last branches at an exception, a timer interrupt or an NMI in the kernel.
 *
 * This runs before the handler's own hook, so it also takes the hold that perf's users
 * may want there.  A hold that began later would find only the mark of ours.
 */
#include <linux/cpu.h>
#include <linux/perf_branch_oops.h>
#include <linux/static_call.h>
#include <linux/text-patching.h>

#include <asm/debugreg.h>
#include <asm/fred.h>
#include <asm/idtentry.h>
#include <asm/nospec-branch.h>
#include <asm/sections.h>
#include <asm/traps.h>

/* An IDT stub is aligned to this, and its call of error_entry_keep() ends within so many bytes. */
#define IDT_STUB_ALIGN	16

/**
 * struct x86_hook_frame - the stack of a hook in entry code, from its frame pointer up
 * @frame: the saved frame pointer
 * @in_entry: the hook's return address
 * @in_stub: where in the IDT stub error_entry_keep() or paranoid_entry() will return
 * @regs: what those have saved
 */
struct x86_hook_frame {
	unsigned long	frame;
	unsigned long	in_entry;
	unsigned long	in_stub;
	struct pt_regs	regs;
};

static __always_inline bool x86_wants_hold(enum perf_branch_trigger trigger)
{
	return perf_branch_exception_wanted(trigger) && likely(perf_branch_in_use());
}

/* Decoding an entry can fault. */
static __always_inline void x86_restore_cr2(unsigned long cr2)
{
	if (native_read_cr2() != cr2)
		native_write_cr2(cr2);
}

static __always_inline void x86_keep(struct pt_regs *regs, bool timer, bool page_fault,
				     struct perf_branch_cut cut)
{
	bool stuck = perf_branch_is_stuck();
	unsigned long cr2;

	if (unlikely(timer) && !stuck && !x86_wants_hold(PERF_BRANCH_AT_TIMER))
		return;

	perf_branch_hold_to_keep(regs, cut);

	cr2 = native_read_cr2();
	if (!timer || stuck)
		perf_branch_keep_held(timer ? PERF_BRANCH_IRQ : PERF_BRANCH_TRAP, regs, regs);
	x86_restore_cr2(cr2);

	if (timer ? !x86_wants_hold(PERF_BRANCH_AT_TIMER) :
		    !page_fault || !x86_wants_hold(PERF_BRANCH_AT_PAGE_FAULT))
		perf_branch_release(regs);
}

/* This comes before exc_nmi(), so it must take the same care, but only once the LBR is stopped. */
static __always_inline void x86_keep_nmi(struct pt_regs *regs, void *hook)
{
	const void *id = perf_branch_nmi_holds(regs) ? regs : NULL;
	unsigned long cr2, dr7;

	if (likely(id))
		perf_branch_hold_to_keep(id, perf_branch_entering(asm_exc_nmi, hook));

	if (!arch_cpu_is_offline(raw_smp_processor_id())) {
		cr2 = native_read_cr2();
		dr7 = local_db_save();
		perf_branch_keep_held(PERF_BRANCH_NMI, id, regs);
		local_db_restore(dr7);
		x86_restore_cr2(cr2);
	}

	perf_branch_release(regs);
}

static noinstr void x86_keep_at_vector(void)
{
	struct x86_hook_frame *frame = __builtin_frame_address(0);
	void *stub = (void *)ALIGN_DOWN(frame->in_stub - 1, IDT_STUB_ALIGN);

	x86_keep(&frame->regs, stub == asm_sysvec_apic_timer_interrupt, stub == asm_exc_page_fault,
		 perf_branch_entering(stub, x86_keep_at_vector));
}

static noinstr void x86_keep_at_nmi(void)
{
	struct x86_hook_frame *frame = __builtin_frame_address(0);

	if (likely(frame->in_stub == (unsigned long)nmi_paranoid_return))
		x86_keep_nmi(&frame->regs, x86_keep_at_nmi);
}

DEFINE_STATIC_CALL_NULL(idt_keep_branches, x86_keep_at_vector);
DEFINE_STATIC_CALL_NULL(paranoid_keep_branches, x86_keep_at_nmi);

void arch_perf_branch_set_keeping(bool on)
{
	static_call_update(idt_keep_branches, on ? x86_keep_at_vector : NULL);
	static_call_update(paranoid_keep_branches, on ? x86_keep_at_nmi : NULL);
}

#ifdef CONFIG_X86_FRED
noinstr void fred_keep_branches(struct pt_regs *regs)
{
	/* With an IDT, these do not come through error_entry_keep() either. */
	const u32 others = BIT(X86_TRAP_DB) | BIT(X86_TRAP_DF) | BIT(X86_TRAP_MC);
	unsigned int type = regs->fred_ss.type, vector = regs->fred_ss.vector;
	bool timer = type == EVENT_TYPE_EXTINT && vector == LOCAL_TIMER_VECTOR;

	if (likely(type == EVENT_TYPE_HWEXC && !(others & BIT(vector % 32))) || timer)
		x86_keep(regs, timer, vector == X86_TRAP_PF,
			 perf_branch_entering(asm_fred_entrypoint_kernel, fred_keep_branches));
	else if (type == EVENT_TYPE_NMI)
		x86_keep_nmi(regs, fred_keep_branches);
}
#endif

/* The mitigation of ITS allocates thunks, which have no symbol: "jmp *%reg; int3". */
static bool x86_is_its_thunk(unsigned long addr)
{
	u8 code[4], *jump = code;

	if (!cpu_feature_enabled(X86_FEATURE_INDIRECT_THUNK_ITS) || kernel_text_address(addr) ||
	    copy_from_kernel_nofault(code, (void *)addr, sizeof(code)))
		return false;

	jump += *jump == 0x41;	/* REX.B */
	return jump[0] == 0xff && (jump[1] & 0xf8) == 0xe0 && jump[2] == INT3_INSN_OPCODE;
}

bool arch_perf_branch_in_relay(unsigned long addr)
{
	const size_t size = 16 * sizeof(retpoline_thunk_t);

	if (IS_ENABLED(CONFIG_MITIGATION_RETPOLINE) &&
	    addr - (unsigned long)__x86_indirect_thunk_array < size)
		return true;

	if (IS_ENABLED(CONFIG_MITIGATION_RETPOLINE) &&
	    IS_ENABLED(CONFIG_MITIGATION_CALL_DEPTH_TRACKING) &&
	    (addr - (unsigned long)__x86_indirect_call_thunk_array < size ||
	     addr - (unsigned long)__x86_indirect_jump_thunk_array < size))
		return true;

	return IS_ENABLED(CONFIG_MITIGATION_ITS) &&
	       (addr - (unsigned long)__x86_indirect_its_thunk_array < 16 * sizeof(its_thunk_t) ||
		x86_is_its_thunk(addr));
}
