// SPDX-License-Identifier: GPL-2.0
/*
 * Reading objdump's text.  This goes by mnemonics alone, so that it shares no mistake with the
 * decoders.  The first operand is taken to be written, unless a list here says otherwise.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tests/decoders/listing.h"

#define MAX_OPERANDS	6

struct text {
	const char *name, *operands[MAX_OPERANDS];
	int nr_operands;
};

/* Is @word in the @list?  There, each has a space after it, and a star stands for any ending. */
static bool among(const char *word, const char *list)
{
	for (const char *p = word; *list; p = word) {
		while (*p && *p == *list) {
			p++;
			list++;
		}
		if (*list == '*' || (*list == ' ' && !*p))
			return true;
		while (*list++ != ' ')
			;
	}

	return false;
}

static char *take_word(char **rest)
{
	char *word = *rest, *end = word + strcspn(word, " \t");

	*rest = end + strspn(end, " \t");
	*end = 0;
	return word;
}

static __u64 last_address(const struct text *text)
{
	return strtoull(text->operands[text->nr_operands - 1], NULL, 16);
}

/* The bit of a register whose name is one of the @letters and a number, or 0. */
static __u64 numbered(const char *operand, const char *letters)
{
	return *operand && strchr(letters, *operand) && isdigit(operand[1]) ?
	       1ULL << atoi(operand + 1) : 0;
}

static __u64 x86_register(const char *operand)
{
	static const char *const names[] = {
		"rax eax ax al ah ", "rcx ecx cx cl ch ", "rdx edx dx dl dh ", "rbx ebx bx bl bh ",
		"rsp esp sp spl ", "rbp ebp bp bpl ", "rsi esi si sil ", "rdi edi di dil ",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (among(operand, names[i]))
			return 1 << i;

	return numbered(operand, "r");
}

static void x86_claim(const struct text *text, struct claim *claim)
{
	const char *name = text->name, *first = text->operands[0];

	if (among(name, "j* loop* call* xbegin* ")) {
		claim->flow = *name == 'c' ? FLOW_CALL : FLOW_JUMP;
		claim->conditional = !among(name, "jmp* call* ");
		if (isdigit(*first) || (!x86_register(first) && !strchr(first, ' ')))
			claim->target = last_address(text);
	} else if (among(name, "ret* ")) {
		claim->flow = FLOW_RETURN;
	} else if (among(name, "iret* sysret* sysexit* erets eretu ")) {
		claim->flow = FLOW_END_INTERRUPT;
	} else if (among(name, "ud0 ud1 ud2 udb int3 int1 icebp ")) {
		claim->flow = FLOW_TRAP;
	} else if (among(name, "mul div idiv ") ||
		   (among(name, "imul ") && text->nr_operands == 1)) {
		claim->written = x86_register("rax");
	} else if (!among(name, "cmp cmps test bt push* nop out* scas prefetch* clflush* clwb ") &&
		   !among(name, "lgdt lidt lkgs lldt ltr ver* invlpg invpcid wr* ldmxcsr xlat ") &&
		   !among(name, "vldmxcsr ") &&
		   (!among(name, "xchg ") || strcmp(first, text->operands[1]))) {
		claim->written = x86_register(first);
		claim->stores = strpbrk(first, "[:");
	}

	if (among(name, "add adc sub sbb and andn or xor cmp test neg inc dec shl shr sar bt* ") ||
	    among(name, "bsf bsr mul imul cmpxchg* xadd popcnt tzcnt lzcnt "))
		claim->written |= BOTH_FLAGS;
	if (among(name, "push* pop popf* leave "))
		claim->written |= x86_register("rsp");
}

static __u64 arm64_register(const char *operand)
{
	operand += *operand == '[';
	return among(operand, "sp sp] wsp ") ? 1ULL << 31 : numbered(operand, "wx");
}

static void arm64_access(const struct text *text, int address, struct claim *claim)
{
	const char *name = text->name, *last = text->operands[text->nr_operands - 1];
	bool atomic = among(name, "swp* ldadd* ldclr* ldeor* ldset* ldsm* ldum* ");

	claim->stores = atomic || among(name, "st* cas* ");
	if (atomic)
		claim->written = arm64_register(text->operands[1]);
	else if (among(name, "ld* cas* stx* stlx* "))
		claim->written = arm64_register(text->operands[0]);
	if (among(name, "ldp* ldnp ldxp ldaxp casp* "))
		claim->written |= arm64_register(text->operands[1]);

	/* The base is written in "[x0, #8]!" and in "[x0], #8". */
	if (strchr(last, '!') || !strchr(last, ']'))
		claim->written |= arm64_register(text->operands[address]);
}

static void arm64_claim(const struct text *text, struct claim *claim)
{
	const char *name = text->name;

	for (int i = 0; i < text->nr_operands; i++)
		if (*text->operands[i] == '[')
			return arm64_access(text, i, claim);

	if (among(name, "b bl b.* bc.* cbz cbnz tbz tbnz ")) {
		claim->flow = among(name, "bl ") ? FLOW_CALL : FLOW_JUMP;
		claim->conditional = !among(name, "b bl b.al b.nv bc.al bc.nv ");
		claim->target = last_address(text);

		/* A test of the zero register has one outcome. */
		if (among(text->operands[0], "wzr xzr "))
			*claim = name[2] == 'n' ? (struct claim) {} :
				 (struct claim) { .flow = FLOW_JUMP, .target = claim->target };
	} else if (among(name, "br bra* blr* ")) {
		claim->flow = name[1] == 'l' ? FLOW_CALL : FLOW_JUMP;
	} else if (among(name, "ret* ")) {
		claim->flow = FLOW_RETURN;
	} else if (among(name, "eret* ")) {
		claim->flow = FLOW_END_INTERRUPT;
	} else if (among(name, "brk hlt udf dcps* tcancel ")) {
		claim->flow = FLOW_TRAP;
	} else if (!among(name, "cmp cmn tst ccmp ccmn wfet wfit gcsss1 ")) {
		claim->written = arm64_register(text->operands[0]);
	}

	if (among(name, "cmp cmn tst ccmp ccmn adds subs ands bics adcs sbcs negs ngcs ") ||
	    among(name, "fcmp* fccmp* "))
		claim->written |= BOTH_FLAGS;
}

/* The bit of the field in "cr7" or "4*cr7+eq".  With no name it is cr0. */
static __u64 powerpc_field(const char *operand)
{
	const char *name = strstr(operand, "cr");

	return 1ULL << (REG_FLAGS + (name ? atoi(name + 2) : 0));
}

static void powerpc_branch(const struct text *text, struct claim *claim)
{
	char name[32];
	size_t length = strcspn(text->name, "+-");
	bool indirect, absolute, link;

	snprintf(name, sizeof(name), "%.*s", (int)length, text->name);
	indirect = strstr(name, "lr") || strstr(name, "ctr") || strstr(name, "tar");
	absolute = !indirect && name[length - 1] == 'a';
	if (absolute)
		name[--length] = 0;
	link = name[length - 1] == 'l' && strcmp(name, "bnl");

	claim->flow = link ? FLOW_CALL : strstr(name, "lr") ? FLOW_RETURN : FLOW_JUMP;
	claim->conditional = !among(name, "b bl blr blrl bctr bctrl btar ") &&
			     !(among(name, "bc* ") && atoi(text->operands[0]) == 20);
	claim->target = indirect ? 0 : last_address(text);

	/* objdump shows only 32 bits of those. */
	if (absolute)
		claim->target = sign_extend(claim->target, 32);
}

static void powerpc_claim(const struct text *text, struct claim *claim)
{
	const char *name = text->name, *first = text->operands[0], *second = text->operands[1];

	if (*name == 'b' && !among(name, "bperm* brh brw brd bcd* "))
		return powerpc_branch(text, claim);

	if (among(name, "rfid hrfid urfid rfscv ")) {
		claim->flow = FLOW_END_INTERRUPT;
	} else if (among(name, "trap twu* tdu* attn ")) {
		claim->flow = FLOW_TRAP;
	} else if (among(name, "cmpw* cmpd* cmpl* cmprb cmpeqb cr* mcrf ")) {
		claim->written = powerpc_field(first);
	} else if (among(name, "st* pst* hashst ") && !among(name, "stop stcisync stncisync ")) {
		claim->stores = true;
	} else if (!among(name, "mt* tw* td* dcb* icb* tlb* slbi* slbmte msg* hashchk ") &&
		   !(among(name, "ori ") && !strcmp(first, second) && !atoi(text->operands[2]))) {
		claim->written = numbered(first, "r");
	}

	if (among(name, "lbzu* lhzu* lhau* lwzu* lwaux ldu* stbu* sthu* stwu* stdu* "))
		claim->written |= numbered(strchr(second, 'r') ?: "", "r");
	if (strchr(name, '.'))
		claim->written |= powerpc_field("");
	if (among(name, "addic* addc* adde* addze* addme* subfic subfc* subfe* subfze* sra* ") &&
	    !(among(name, "subfe* ") && !strcmp(second, text->operands[2])))
		claim->written |= 1ULL << REG_CARRY;
}

bool parse_claim(enum arch_id id, const char *line, struct claim *claim)
{
	struct text text = {};
	char copy[256], *rest = copy;
	size_t length = strcspn(line, id == ARCH_ARM64 ? "</;" : "<#");

	length = length < sizeof(copy) ? length : sizeof(copy) - 1;
	while (length && isspace(line[length - 1]))
		length--;
	memcpy(copy, line, length);
	copy[length] = 0;
	if (strstr(copy, "(bad)") || strstr(copy, "{bad}"))
		return false;

	do {
		text.name = take_word(&rest);
	} while (id == ARCH_X86 &&
		 (among(text.name, "lock rep repz repnz cs ds es fs gs ss data16 addr32 rex* ") ||
		  among(text.name, "bnd notrack xacquire xrelease ")));
	if (!isalpha(*text.name) && *text.name != '{')
		return false;

	for (int i = 0; i < MAX_OPERANDS; i++) {
		text.nr_operands += rest && *rest;
		text.operands[i] = rest ? strsep(&rest, ",") : "";
		text.operands[i] += strspn(text.operands[i], " ");
	}

	*claim = (struct claim) {};
	(id == ARCH_X86 ? x86_claim : id == ARCH_ARM64 ? arm64_claim : powerpc_claim)(&text, claim);
	return true;
}
