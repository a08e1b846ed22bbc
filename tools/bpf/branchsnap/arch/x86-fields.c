// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the fields of an x86-64 instruction, and concealing those that hold addresses.
 */
#include <string.h>

#include "arch/x86.h"

/* The kernel and its modules lie between -2 GB and this.  Their other memory lies lower. */
#define MODULES_END	(-(1LL << 24))
/* The kernel's half of the address space, with five levels of page tables. */
#define KERNEL_START	(-(1LL << 56))
/* The kernel is moved by a multiple of the first, and stays within the second. */
#define KERNEL_ALIGN	0x200000
#define KERNEL_SPAN	0x40000000

/* AMD's XOP prefix has maps of its own. */
enum { MAP_XOP8 = MAP_OTHER + 0x800, MAP_XOP10 = MAP_OTHER + 0xa00 };

static bool has_modrm(int opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f:
		return (opcode & 7) < 4;
	case 0x63: case 0x69: case 0x6b: case 0x80 ... 0x81: case 0x83 ... 0x8f: case 0xc0 ... 0xc1:
	case 0xc6 ... 0xc7: case 0xd0 ... 0xd3: case 0xd8 ... 0xdf: case 0xf6 ... 0xf7:
	case 0xfe ... 0xff:
		return true;
	case 0xf04 ... 0xf0c: case 0xf0e: case 0xf30 ... 0xf37: case 0xf77: case 0xf80 ... 0xf8f:
	case 0xfa0 ... 0xfa2: case 0xfa8 ... 0xfaa: case 0xfc8 ... 0xfcf:
		return false;
	default:
		return opcode >= MAP_0F;
	}
}

static int immediate_size(const struct fields *f)
{
	int full = f->size == 2 ? 2 : 4;

	switch (f->opcode) {
	case 0x00 ... 0x3f:
		return (f->opcode & 7) == 4 ? 1 : (f->opcode & 7) == 5 ? full : 0;
	case 0x6a ... 0x6b: case 0x70 ... 0x80: case 0x83: case 0xa8: case 0xb0 ... 0xb7:
	case 0xc0 ... 0xc1: case 0xc6: case 0xcd: case 0xe0 ... 0xe7: case 0xeb: case 0xf0f:
	case 0xf70 ... 0xf73: case 0xfa4: case 0xfac: case 0xfba: case 0xfc2: case 0xfc4 ... 0xfc6:
	case MAP_3A ... MAP_3A + 0xff: case MAP_XOP8 ... MAP_XOP8 + 0xff:
		return 1;
	case 0x68 ... 0x69: case 0x81: case 0xa9: case 0xc7:
		return full;
	case 0xe8 ... 0xe9: case 0xf80 ... 0xf8f: case MAP_XOP10 ... MAP_XOP10 + 0xff:
	case MAP_OTHER + 0x7f6: case MAP_OTHER + 0x7f8:	/* the number of an MSR */
		return 4;
	case 0xb8 ... 0xbf:
		return f->size;
	case 0xa0 ... 0xa3:
		return f->short_address ? 4 : 8;
	case 0xc2: case 0xca:
		return 2;
	case 0xc8:
		return 3;
	case 0xf6 ... 0xf7:
		return f->digit > 1 ? 0 : f->opcode & 1 ? full : 1;
	case 0xf78:	/* EXTRQ and INSERTQ, or else VMREAD */
		return f->encoding == LEGACY && f->selector ? 2 : 0;
	default:
		return 0;
	}
}

static bool has_byte_operands(int opcode)
{
	switch (opcode) {
	case 0x00 ... 0x3f: case 0x6c ... 0x6f: case 0x80 ... 0x8b: case 0xa0 ... 0xaf:
	case 0xc0 ... 0xc7: case 0xd0 ... 0xd3: case 0xf6 ... 0xf7: case 0xfe:
	case 0xfb0 ... 0xfb1: case 0xfc0 ... 0xfc1:
		return !(opcode & 1);
	case 0xb0 ... 0xb7: case 0xf90 ... 0xf9f:
		return true;
	default:
		return false;
	}
}

static struct number take(struct fields *f, const __u8 *bytes, int size)
{
	struct number number = { .offset = f->length, .size = size };
	__u64 value = 0;

	for (int i = 0; i < size; i++)
		value |= (__u64)bytes[f->length++] << 8 * i;

	number.value = size ? sign_extend(value, 8 * size) : 0;
	return number;
}

static void parse_prefixes(struct fields *f, const __u8 *bytes)
{
	for (f->size = 4; f->length < MAX_INSN_SIZE; f->length++) {
		int byte = bytes[f->length];

		switch (byte) {
		case 0x40 ... 0x4f:
			f->rex = byte;
			continue;
		case 0x66:
			f->size = 2;
			f->selector = f->selector ?: byte;
			break;
		case 0xf2 ... 0xf3:
			f->selector = byte;
			break;
		case 0x64 ... 0x65:
			f->segment = true;
			break;
		case 0x67:
			f->short_address = true;
			break;
		case 0x26: case 0x2e: case 0x36: case 0x3e: case 0xf0:
			break;
		default:
			return;
		}

		/* REX counts only as the last prefix. */
		f->rex = 0;
	}
}

/* The prefix at @p is VEX in either of its lengths, XOP or EVEX. */
static void parse_vex(struct fields *f, const __u8 *p)
{
	static const int maps[] = { MAP_OTHER, MAP_0F, MAP_38, MAP_3A };
	static const __u8 selectors[] = { 0, 0x66, 0xf3, 0xf2 };
	bool brief = *p == 0xc5, evex = *p == 0x62;
	int map = brief ? 1 : p[1] & (evex ? 7 : 31), last = p[brief ? 1 : 2];

	f->encoding = evex ? EVEX : VEX;
	f->opcode = map < 4 ? maps[map] : MAP_OTHER + (map << 8);
	f->rex = (p[1] ^ 0xff) >> 5 & (brief ? REX_R : REX_R | REX_X | REX_B);
	if (!brief && last & 0x80)
		f->rex |= REX_W;
	f->third = reg((last ^ 0xff) >> 3 & 15);
	f->selector = selectors[last & 3];
	f->vector_size = 16 << (evex ? p[3] >> 5 & 3 : last >> 2 & 1);
	f->size = 4;
	f->length += brief ? 2 : evex ? 4 : 3;
}

static void parse_opcode(struct fields *f, const __u8 *bytes)
{
	const __u8 *p = bytes + f->length;

	f->vector_size = 16;
	if (*p == 0xc4 || *p == 0xc5 || *p == 0x62 || (*p == 0x8f && p[1] & 0x18)) {
		parse_vex(f, p);
	} else if (*p == 0x0f) {
		f->opcode = p[1] == 0x38 ? MAP_38 : p[1] == 0x3a ? MAP_3A : MAP_0F;
		f->length += f->opcode == MAP_0F ? 1 : 2;
	}

	f->opcode |= bytes[f->length++];
	if (f->rex & REX_W)
		f->size = 8;
}

static void parse_modrm(struct fields *f, const __u8 *bytes)
{
	int mode, base, high = f->rex & REX_B ? 8 : 0;
	bool no_base;

	f->modrm = bytes[f->length++];
	f->digit = f->modrm >> 3 & 7;
	f->reg = reg(f->digit + (f->rex & REX_R ? 8 : 0));
	mode = f->modrm >> 6;
	base = f->modrm & 7;

	/* Moves of control and debug registers ignore the mode. */
	if (mode == 3 || (f->opcode >= 0xf20 && f->opcode <= 0xf23)) {
		f->rm = reg(base + high);
		return;
	}

	f->relative = !mode && base == BP;
	f->index = constant(0);
	if (base == SP) {
		int sib = bytes[f->length++], index = (sib >> 3 & 7) + (f->rex & REX_X ? 8 : 0);

		base = sib & 7;
		f->scale = sib >> 6;
		if (index != SP)
			f->index = reg(index);
	}

	no_base = !mode && base == BP;
	f->base = no_base ? constant(0) : reg(base + high);
	f->displacement = take(f, bytes, no_base || mode == 2 ? 4 : mode);
	if (!no_base && f->index.kind == CONSTANT && !f->segment && !f->short_address &&
	    f->displacement.value != CONCEALED_32)
		f->rm = memory(base + high, f->displacement.value);
}

/* This reads less than PADDED_SIZE @bytes. */
void x86_parse(struct fields *f, const __u8 *bytes)
{
	*f = (struct fields) {};
	parse_prefixes(f, bytes);
	parse_opcode(f, bytes);
	if (has_modrm(f->opcode))
		parse_modrm(f, bytes);
	f->immediate = take(f, bytes, immediate_size(f));

	if (has_byte_operands(f->opcode))
		f->size = 1;
}

/* Is it a branch whose immediate is its distance? */
bool x86_is_direct(const struct fields *f)
{
	switch (f->opcode) {
	case 0x70 ... 0x7f: case 0xe0 ... 0xe3: case 0xe8 ... 0xe9: case 0xeb: case 0xf80 ... 0xf8f:
		return f->encoding == LEGACY;
	case 0xc7:	/* XBEGIN */
		return f->modrm == 0xf8;
	default:
		return false;
	}
}

static bool is_address(struct number number)
{
	return number.value >= KERNEL_START && number.value < MODULES_END;
}

/*
 * Where the source takes a constant from a symbol, as kaslr_offset() and __pa_symbol() do, the
 * linker leaves only their difference.  That is moved, added or XORed, but is never a mask.
 */
static bool is_slide(const struct fields *f, struct number number)
{
	if (f->size != 8 || number.value < KERNEL_ALIGN || number.value >= KERNEL_SPAN)
		return false;

	switch (f->opcode) {
	case 0x05: case 0x35: case 0x8d: case 0xb8 ... 0xbf: case 0xc7:
		return true;
	default:
		return f->opcode == 0x81 && (f->digit == 0 || f->digit == 6);
	}
}

/* @offset is that of the instruction, in a symbol of @size bytes. */
static bool immediate_tells(const struct fields *f, size_t offset, size_t size)
{
	if (x86_is_direct(f))
		return offset + f->length + (__u64)f->immediate.value >= size;
	if ((f->opcode >= 0xa0 && f->opcode <= 0xa3) || is_slide(f, f->immediate))
		return true;

	/* No address fits an operation on 32 bits, but the numbers of many ioctls look like one. */
	return (f->size == 8 || f->opcode == 0x68) && is_address(f->immediate);
}

static void blank(__u8 *insn, struct number number)
{
	for (int i = 0; i < number.size; i++)
		insn[number.offset + i] = (__u64)CONCEALED_32 >> 8 * i;
}

void x86_conceal(__u8 *code, size_t size, __u64 addr)
{
	struct fields f;

	for (size_t at = 0; at < size; at += f.length) {
		size_t left = size - at < MAX_INSN_SIZE ? size - at : MAX_INSN_SIZE;
		__u8 padded[PADDED_SIZE] = {};

		memcpy(padded, code + at, left);
		x86_parse(&f, padded);

		/* What is cut short may hold part of an address.  Prefixes are as undecodable. */
		if ((size_t)f.length > left) {
			memset(code + at, 0x66, left);
			f.length = left;
			continue;
		}

		if (f.displacement.size == 4 &&
		    (f.relative || f.segment || is_address(f.displacement) ||
		     is_slide(&f, f.displacement)))
			blank(code + at, f.displacement);
		if (immediate_tells(&f, at, size))
			blank(code + at, f.immediate);
	}
}
