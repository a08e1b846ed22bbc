// SPDX-License-Identifier: GPL-2.0
/*
 * Cases with exact answers.  Code is in hexadecimal: bytes for x86, and words for the others.
 */
#include <string.h>

#include "tests/decoders/decoders.h"

#define UNKNOWN		0x7777
#define MAX_CODE	32
#define ADDRESS		0xffffffff81000000

/* With the first two arguments @a and @b, @code leaves @result. */
static const struct value_case {
	enum arch_id arch;
	const char *code;
	__s64 a, b, result;
} value_cases[] = {
	/* andn %esi,%edi,%eax */
	{ ARCH_X86, "c4e240f2c6", 0x15, -1, 0xffffffea },
	/* shlx %rsi,%rdi,%rax */
	{ ARCH_X86, "c4e2c9f7c7", -11, 65, -22 },
	/* cmp $1,%edi; sbb %eax,%eax; and $-22,%eax */
	{ ARCH_X86, "83ff0119c083e0ea", 0, 0, 0xffffffea },
	/* cmp %esi,%edi; mov $-21,%eax; sbb $0,%eax */
	{ ARCH_X86, "39f7b8ebffffff83d800", 1, 2, 0xffffffea },
	/* xor %eax,%eax; test %edi,%edi; setne %al; neg %eax; and $-14,%eax; cltq */
	{ ARCH_X86, "31c085ff0f95c0f7d883e0f24898", 5, 0, -14 },
	/* xor %eax,%eax; cmp %esi,%edi; sete %al; lea -22(,%rax,8),%rax */
	{ ARCH_X86, "31c039f70f94c0488d04c5eaffffff", 3, 3, -14 },
	/* mov %edi,%eax; sar $31,%eax; and $-12,%eax */
	{ ARCH_X86, "89f8c1f81f83e0f4", -1, 0, 0xfffffff4 },
	/* mov $-22,%eax; cmp $-4096,%rdi; cmova %edi,%eax */
	{ ARCH_X86, "b8eaffffff4881ff00f0ffff0f47c7", -2, 0, 0xfffffffe },
	/* xor %eax,%eax; add $-1,%edi; setc %al */
	{ ARCH_X86, "31c083c7ff0f92c0", 1, 0, UNKNOWN },
	/* xor %eax,%eax; cmp %esi,%edi; inc %edi; setc %al */
	{ ARCH_X86, "31c039f7ffc70f92c0", 1, 2, UNKNOWN },
	/* push %rdi; mov %rsp,%rbp; push %rsi; leave; mov %rbp,%rax */
	{ ARCH_X86, "574889e556c94889e8", -5, 0, -5 },
	/* mov %rdi,8(%rsp); movups %xmm0,(%rsp); mov 8(%rsp),%rax */
	{ ARCH_X86, "48897c24080f110424488b442408", -5, 0, UNKNOWN },
	/* mov %rdi,%rax; vmcall */
	{ ARCH_X86, "4889f80f01c1", -5, 0, UNKNOWN },
	/* cmp w1,#0; csetm w0,ne */
	{ ARCH_ARM64, "7100003f 5a9f03e0", 0, 1, 0xffffffff },
	/* cmp w0,#0; ccmp w1,#3,#0,ne; mov x0,#-22; csinv x0,x0,xzr,lo */
	{ ARCH_ARM64, "7100001f 7a431820 928002a0 da9f3000", 1, 2, -22 },
	/* tst x0,x1; cset x0,lo */
	{ ARCH_ARM64, "ea01001f 9a9f27e0", 1, 1, 1 },
	/* mov w0,#0xffea; movk w0,#0xffff,lsl 16 */
	{ ARCH_ARM64, "529ffd40 72bfffe0", 0, 0, 0xffffffea },
	/* sxtb w0,w1 */
	{ ARCH_ARM64, "13001c20", 0, 0xea, 0xffffffea },
	/* str x0,[sp,#24]; stp q0,q1,[sp]; ldr x0,[sp,#24] */
	{ ARCH_ARM64, "f9000fe0 ad0007e0 f9400fe0", -5, 0, UNKNOWN },
	/* str x0,[sp]; stadd x1,[sp]; ldr x0,[sp] */
	{ ARCH_ARM64, "f90003e0 f82103ff f94003e0", -5, 1, UNKNOWN },
	/* li 3,-22; clrldi 3,3,32 */
	{ ARCH_POWERPC, "3860ffea 78630020", 0, 0, 0xffffffea },
	/* lis 3,-1; ori 3,3,0xffea */
	{ ARCH_POWERPC, "3c60ffff 6063ffea", 0, 0, -22 },
	/* addic 9,3,-1; subfe 3,9,3 */
	{ ARCH_POWERPC, "3123ffff 7c691910", 7, 0, 1 },
	/* addic 3,3,-1; subfe 3,3,3; rlwinm 3,3,0,0,27; extsw 3,3 */
	{ ARCH_POWERPC, "3063ffff 7c631910 54630036 7c6307b4", 0, 0, -16 },
	/* cntlzw 3,3; srwi 3,3,5; mulli 3,3,-22 */
	{ ARCH_POWERPC, "7c630034 5463d97e 1c63ffea", 0, 0, -22 },
	/* cmpdi 7,3,0; li 9,-22; isel 3,9,4,29 */
	{ ARCH_POWERPC, "2fa30000 3920ffea 7c69275e", 1, 0, -22 },
	/* cmpd 3,4; setnbc 3,2 */
	{ ARCH_POWERPC, "7c232000 7c620380", 4, 4, -1 },
	/* cmpd 3,4; crnot 2,2; setbc 3,2 */
	{ ARCH_POWERPC, "7c232000 4c421042 7c620300", 4, 4, UNKNOWN },
};

enum { NOP = 1, PRELUDE = 2, TRAP = 4 };

/* Each @code is one whole instruction. */
static const struct mark_case {
	enum arch_id arch;
	const char *code;
	int marks;
} mark_cases[] = {
	{ ARCH_X86, "90", 0 },
	{ ARCH_X86, "6690", NOP },
	{ ARCH_X86, "0f1f440000", NOP },
	{ ARCH_X86, "f390", 0 },			/* pause */
	{ ARCH_X86, "0f1808", 0 },			/* prefetcht0 */
	{ ARCH_X86, "f30f1efa", PRELUDE },		/* endbr64 */
	{ ARCH_X86, "0f1f40d6", PRELUDE },		/* endbr64, sealed */
	{ ARCH_X86, "0f0b", TRAP },			/* ud2 */
	{ ARCH_X86, "d6", TRAP },			/* udb */
	{ ARCH_X86, "670fb94016", TRAP },		/* UBSAN's ud1 */
	{ ARCH_X86, "67480fb93a", TRAP },		/* WARN's ud1 */
	{ ARCH_ARM64, "d503201f", NOP },
	{ ARCH_ARM64, "d503203f", 0 },			/* yield */
	{ ARCH_ARM64, "d503245f", 0 },			/* bti c */
	{ ARCH_POWERPC, "60000000", NOP },
	{ ARCH_POWERPC, "63ff0000", 0 },		/* a barrier to speculation */
	{ ARCH_POWERPC, "7c210b78", 0 },		/* low priority */
	{ ARCH_POWERPC, "3c4c0123", PRELUDE },		/* addis 2,12,0x123 */
};

/* One symbol, as it is at two addresses.  With no @moved, all of @code must survive. */
static const struct concealment_case {
	enum arch_id arch;
	const char *code, *moved;
} concealment_cases[] = {
	/* Addresses as imm32, imm64, disp32 and from RIP, in a call, and cut short. */
	{ ARCH_X86, "48c7c067452381", "48c7c0674543c0" },
	{ ARCH_X86, "48b8674523018088ffff", "48b867452341219affff" },
	{ ARCH_X86, "488b04fd67452381", "488b04fd674543a2" },
	{ ARCH_X86, "488d0545230100", "488d05452301c1" },
	{ ARCH_X86, "e845230100", "e8452301c1" },
	{ ARCH_X86, "48b86745230180", "48b86745234121" },
	/* kaslr_offset(), and the physical address of a symbol. */
	{ ARCH_X86, "48c7c000002000", "48c7c00000e03a" },
	{ ARCH_X86, "480500c0a302", "480500c0c314" },
	/* -EINVAL in two sizes, the number of an ioctl, and a loop. */
	{ ARCH_X86, "48c7c0eaffffff b8eaffffff 81fe785804c0 75ec", NULL },

	/* adrp, and the adr that can replace it; a call; a pointer; movz and movk. */
	{ ARCH_ARM64, "90001230", "10004570" },
	{ ARCH_ARM64, "94001234", "97f01234" },
	{ ARCH_ARM64, "58000040 d65f03c0 81234560 ffff8000",
		      "58000040 d65f03c0 41234560 fff0a123" },
	{ ARCH_ARM64, "d288ace0 f2a02460 928002a1 f2d00000 f2ffffe0",
		      "d288ace0 f2a46460 928002a1 f2d43200 f2ffffe0" },
	/* -EINVAL in two ways and as a literal, and a loop. */
	{ ARCH_ARM64, "928002a0 529ffd40 72bfffe0 54ffffa1 ffffffea ffffffff", NULL },

	/* The TOC's set-up, and its distance; a call; a pointer; two chains; pla. */
	{ ARCH_POWERPC, "3c4c0123 38424567", "3c4cff00 38420100" },
	{ ARCH_POWERPC, "60000000 4e800020 00123450 00000000",
			"60000000 4e800020 ff123450 ffffffff" },
	{ ARCH_POWERPC, "48001235", "4bf01235" },
	{ ARCH_POWERPC, "01234560 c0000000 4e800020", "04234560 c0080000 4e800020" },
	{ ARCH_POWERPC, "3c60c000 60630000 786307c6 64630123 60634567",
			"3c60c008 60630001 786307c6 64630456 60630000" },
	{ ARCH_POWERPC, "3c80c008 3c600123 60840000 60634567 7883000e",
			"3c80c000 3c600456 60840001 60630000 7883000e" },
	{ ARCH_POWERPC, "06100123 38604567", "0613ff00 38600100" },
	/* -EINVAL in two ways, the number of an ioctl, a loop, and a return before padding. */
	{ ARCH_POWERPC, "3860ffea 3c60ffff 6063ffea 3d20c004 61295878 4082ffec 4e800020 00000000",
			NULL },
};

static size_t parse(enum arch_id arch, const char *text, __u8 *code)
{
	size_t size = 0;
	__u32 number;
	int used;

	while (sscanf(text, arch == ARCH_X86 ? "%2x%n" : "%x%n", &number, &used) == 1) {
		text += used;
		for (int i = 0; i < 4; i++)
			code[size + i] = number >> 8 * i;
		if (arch == ARCH_POWERPC)
			memcpy(code + size, &number, sizeof(number));
		size += arch == ARCH_X86 ? 1 : 4;
	}

	return size;
}

static __s64 result_of(enum arch_id id, const __u8 *code, size_t size, __s64 a, __s64 b)
{
	static const int arguments[][2] = {
		[ARCH_X86] = { 7, 6 }, [ARCH_ARM64] = { 0, 1 }, [ARCH_POWERPC] = { 3, 4 }
	};
	const struct arch *arch = arch_with(id);
	struct model model = {};
	struct insn insn;

	memset(model.known, true, sizeof(model.known));
	model.values[arch->stack] = MODEL_MEMORY / 2;
	model.values[arguments[id][0]] = a;
	model.values[arguments[id][1]] = b;

	for (size_t at = 0; decode(arch, &insn, ADDRESS + at, code + at, size - at);
	     at += insn.size)
		model_run(&model, &insn);

	return model.known[arch->result] ? (__s64)model.values[arch->result] : UNKNOWN;
}

static int expect(bool right, const char *code)
{
	if (!right)
		printf("wrong: %s\n", code);
	return !right;
}

int check_values(void)
{
	int faults = 0;

	for (size_t i = 0; i < ARRAY_SIZE(value_cases); i++) {
		const struct value_case *c = &value_cases[i];
		__u8 code[MAX_CODE];
		size_t size = parse(c->arch, c->code, code);

		faults += expect(result_of(c->arch, code, size, c->a, c->b) == c->result, c->code);
	}

	return faults;
}

int check_marks(void)
{
	int faults = 0;

	for (size_t i = 0; i < ARRAY_SIZE(mark_cases); i++) {
		const struct mark_case *c = &mark_cases[i];
		__u8 code[MAX_CODE] = {};
		int size = parse(c->arch, c->code, code);
		struct insn insn;

		faults += expect(!decode(arch_with(c->arch), &insn, ADDRESS, code, size - 1) &&
				 decode(arch_with(c->arch), &insn, ADDRESS, code, MAX_CODE) &&
				 insn.size == size &&
				 c->marks == (insn.nop * NOP | insn.prelude * PRELUDE |
					      (insn.flow == FLOW_TRAP) * TRAP), c->code);
	}

	return faults;
}

int check_concealment(void)
{
	int faults = 0;

	for (size_t i = 0; i < ARRAY_SIZE(concealment_cases); i++) {
		const struct concealment_case *c = &concealment_cases[i];
		__u8 code[MAX_CODE], moved[MAX_CODE];
		size_t size = parse(c->arch, c->code, code);
		__s64 before = result_of(c->arch, code, size, 1, 1), after;

		parse(c->arch, c->moved ?: c->code, moved);
		conceal(arch_with(c->arch), code, size, ADDRESS);
		if (c->moved)
			conceal(arch_with(c->arch), moved, size, ADDRESS + 0x200000);

		/* A concealed value is unknown, and never another value. */
		after = result_of(c->arch, code, size, 1, 1);
		faults += expect(!memcmp(code, moved, size) &&
				 (after == before || after == UNKNOWN), c->code);
	}

	return faults;
}
