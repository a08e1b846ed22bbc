// SPDX-License-Identifier: GPL-2.0
/*
 * Comparing a decoder with the text of GNU objdump, as tests/decoders.sh asks for it:
 *
 *	ffffffff81000000 <name>:
 *	ffffffff81000000:	48 89 e5	mov    rbp,rsp
 */
#include <ctype.h>
#include <string.h>

#include "tests/decoders/decoders.h"
#include "tests/decoders/listing.h"

/* The instructions of the current symbol, and the totals. */
struct listing {
	const struct arch *arch;
	struct insn *insns;
	__u8 *code;
	size_t nr_insns, max_insns, size;
	long checked, wrong, opaque, data;
};

static void complain(struct listing *listing, const char *fault, __u64 addr, const char *text)
{
	if (listing->wrong++ < 20 || getenv("VERBOSE"))
		printf("wrong %s at %llx: %s\n", fault, (unsigned long long)addr, text);
}

/* Does @after have each errno that @before has? */
static bool keeps_errnos(const struct insn *before, const struct insn *after)
{
	for (int i = 0; i < before->nr_ops; i++) {
		const struct op *op = &before->ops[i], *kept = &after->ops[i];

		if (op->a.kind == CONSTANT && is_errno(sign_extend(op->a.number, 8 * op->size)) &&
		    (kept->a.kind != CONSTANT || kept->a.number != op->a.number))
			return false;
	}

	return true;
}

static bool is_wiped(const struct listing *listing, size_t at)
{
	const __u32 half = (__u32)CONCEALED_POINTER;

	return listing->arch->id != ARCH_X86 && !memcmp(listing->code + at, &half, sizeof(half));
}

/* Does arm64's MOVK soon change the result of @insn?  Then that is only part of a constant. */
static bool is_extended(const struct listing *listing, const struct insn *insn)
{
	const struct insn *end = listing->insns + listing->nr_insns;

	for (const struct insn *next = insn + 1; next < end && next < insn + 12; next++)
		if (writes(next, insn->ops[0].to.reg))
			return listing->arch->id == ARCH_ARM64 && next->ops[1].code == OP_OR;

	return false;
}

static void end_symbol(struct listing *listing)
{
	__u64 start = listing->nr_insns ? listing->insns->addr : 0;
	struct insn after;

	conceal(listing->arch, listing->code, listing->size, start);
	for (size_t i = 0; i < listing->nr_insns; i++) {
		const struct insn *insn = &listing->insns[i];
		size_t at = insn->addr - start;

		if (is_wiped(listing, at)) {
			listing->data += insn->flow != FLOW_TRAP;
			if (insn->flow != FLOW_TRAP && getenv("VERBOSE"))
				printf("wiped at %llx\n", (unsigned long long)insn->addr);
		} else if (!decode(listing->arch, &after, insn->addr, listing->code + at,
				   listing->size - at) || !same_shape(insn, &after) ||
			   (insn->target - start < listing->size && insn->target != after.target) ||
			   (!keeps_errnos(insn, &after) && !is_extended(listing, insn))) {
			complain(listing, "concealment", insn->addr, "");
		}
	}

	listing->nr_insns = 0;
	listing->size = 0;
}

static void keep(struct listing *listing, const struct insn *insn, const __u8 *bytes)
{
	if (listing->nr_insns && listing->insns->addr + listing->size != insn->addr)
		end_symbol(listing);

	if (listing->nr_insns == listing->max_insns) {
		listing->max_insns = 2 * listing->max_insns + 1;
		listing->insns = must(realloc(listing->insns, listing->max_insns * sizeof(*insn)));
		listing->code = must(realloc(listing->code, listing->max_insns * MAX_INSN_SIZE));
	}

	listing->insns[listing->nr_insns++] = *insn;
	memcpy(listing->code + listing->size, bytes, insn->size);
	listing->size += insn->size;
}

static bool stores(const struct insn *insn)
{
	for (int i = 0; i < insn->nr_ops; i++)
		if (insn->ops[i].to.kind != REGISTER)
			return true;

	return insn->opaque;
}

static const char *fault_of(const struct insn *insn, const struct claim *claim)
{
	if (insn->flow != claim->flow)
		return "flow";
	if (insn->target != claim->target)
		return "target";
	if (insn->flow != FLOW_NEXT && !insn->condition.flags == claim->conditional)
		return "condition";
	if (claim->stores && !stores(insn))
		return "store";

	for (__u64 left = claim->written; left; left &= left - 1)
		if (!writes(insn, __builtin_ctzll(left)))
			return "destination";

	return NULL;
}

/* Return: how many bytes are at the start of @text, which moves past them. */
static int parse_bytes(char **text, __u8 *bytes)
{
	int size = 0;

	for (char *p = *text; isxdigit(*p) && size <= MAX_INSN_SIZE; *text = p) {
		char *start = p;
		__u32 value = strtoul(start, &p, 16);

		/* arm64's come as one word. */
		for (int i = 0; i < (p - start) / 2 && i < 4; i++)
			bytes[size++] = value >> 8 * i;
		p += strspn(p, " ");
	}

	return size;
}

static void check_line(struct listing *listing, __u64 addr, char *text)
{
	__u8 bytes[2 * MAX_INSN_SIZE];
	int size = parse_bytes(&text, bytes);
	struct claim claim;
	struct insn insn;
	const char *fault;

	/* In a dump of data, no tab follows the bytes. */
	text = strchr(text, '\t');
	if (!text || !parse_claim(listing->arch->id, ++text, &claim)) {
		listing->data++;
		return;
	}

	/* objdump joins WAIT to the instruction after it. */
	if (listing->arch->id == ARCH_X86 && size > 1 && bytes[0] == 0x9b) {
		memmove(bytes, bytes + 1, --size);
		addr++;
	}

	/* A call of the next instruction only finds out its address. */
	if (listing->arch->id == ARCH_POWERPC && claim.flow == FLOW_CALL &&
	    claim.target == addr + 4 && !strncmp(text, "bcl", 3))
		claim = (struct claim) {};

	listing->checked++;
	if (!decode(listing->arch, &insn, addr, bytes, size) || insn.size != size)
		return complain(listing, "length", addr, text);

	fault = fault_of(&insn, &claim);
	if (fault)
		complain(listing, fault, addr, text);
	if (insn.opaque && getenv("VERBOSE"))
		printf("opaque at %llx: %s\n", (unsigned long long)addr, text);
	listing->opaque += insn.opaque;
	keep(listing, &insn, bytes);
}

int check_listing(const struct arch *arch, FILE *file)
{
	struct listing listing = { .arch = arch };
	char *line = NULL, *rest;
	size_t room;

	while (getline(&line, &room, file) > 0) {
		__u64 addr = strtoull(line, &rest, 16);

		rest[strcspn(rest, "\n")] = 0;
		if (rest[0] == ':' && rest[1] == '\t')
			check_line(&listing, addr, rest + 2);
		else
			end_symbol(&listing);
	}
	end_symbol(&listing);

	printf("%ld instructions checked, %ld wrong, %ld opaque; %ld taken for data\n",
	       listing.checked, listing.wrong, listing.opaque, listing.data);
	free(line);
	free(listing.insns);
	free(listing.code);
	return listing.wrong + !listing.checked;
}
