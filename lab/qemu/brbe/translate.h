/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The code that QEMU's translator emits for the Arm models.  Included by translate-a64.c. */

#define LAB_OFFSET(field)	offsetof(CPUARMState, lab_brbe.field)

static void gen_lab_block_start(void)
{
	TCGv_i64 retired = tcg_temp_new_i64(), deadline = tcg_temp_new_i64();
	TCGLabel *early = gen_new_label();

	tcg_gen_ld_i64(retired, tcg_env, LAB_OFFSET(retired));
	tcg_gen_ld_i64(deadline, tcg_env, LAB_OFFSET(deadline));
	tcg_gen_brcond_i64(TCG_COND_LTU, retired, deadline, early);
	gen_helper_lab_deadline(tcg_env);
	gen_set_label(early);
}

static void gen_lab_increment(size_t offset)
{
	TCGv_i64 count = tcg_temp_new_i64();

	tcg_gen_ld_i64(count, tcg_env, offset);
	tcg_gen_addi_i64(count, count, 1);
	tcg_gen_st_i64(count, tcg_env, offset);
}

static void gen_lab_retire(uint32_t insn)
{
	gen_lab_increment(LAB_OFFSET(retired));

	/* The group of branches also has the system instructions. */
	if (extract32(insn, 26, 3) == 5 && insn >> 25 != 0x6a)
		gen_lab_increment(LAB_OFFSET(branches));
}

static TCGv_i64 lab_pc(DisasContext *s, int64_t diff)
{
	TCGv_i64 pc = tcg_temp_new_i64();

	gen_pc_plus_diff(s, pc, diff);
	return pc;
}

static void gen_lab_branch(DisasContext *s, TCGv_i64 from, TCGv_i64 to, enum lab_brbe_type type)
{
	gen_helper_lab_branch(tcg_env, from, to, tcg_constant_i32(type),
			      tcg_constant_i32(s->current_el));
}

/* In place of gen_goto_tb(), for a direct branch that is taken. */
static void gen_lab_goto(DisasContext *s, int n, int64_t diff)
{
	enum lab_brbe_type type = LAB_CONDITIONAL;

	if (extract32(s->insn, 26, 5) == 5)
		type = s->insn >> 31 ? LAB_DIRECT_CALL : LAB_DIRECT;

	gen_lab_branch(s, lab_pc(s, 0), lab_pc(s, diff), type);
	gen_goto_tb(s, n, diff);
}

/* In place of gen_a64_set_pc(), for BR, BLR, RET and their authenticating forms. */
static void gen_lab_set_pc(DisasContext *s, TCGv_i64 to)
{
	static const enum lab_brbe_type types[] = { LAB_INDIRECT, LAB_INDIRECT_CALL, LAB_RETURN };
	TCGv_i64 from = lab_pc(s, 0);

	gen_a64_set_pc(s, to);
	gen_lab_branch(s, from, cpu_pc, types[extract32(s->insn, 21, 2)]);
}
