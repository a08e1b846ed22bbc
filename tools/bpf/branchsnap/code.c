// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the running kernel's instructions from memory.  The kernel patches itself, so
 * those in vmlinux would not match the recorded branches.
 */
#include <search.h>
#include <string.h>

#include "code.h"

/* More bytes of straight code than this between two branches are taken for a gap. */
#define MAX_STRETCH	8192
#define MAX_CHUNKS	4096

struct chunk {
	__u64 addr;
	bool readable;
	__u8 bytes[CODE_CHUNK];
};

static void *chunks;
static int nr_chunks;

static int compare_chunks(const void *a, const void *b)
{
	return compare(((const struct chunk *)a)->addr, ((const struct chunk *)b)->addr);
}

/* Empty the cache, as probes and modules change the kernel's code. */
void forget_code(void)
{
	tdestroy(chunks, free);
	chunks = NULL;
	nr_chunks = 0;
}

static const struct chunk *chunk_at(__u64 addr)
{
	struct chunk *chunk, **known;

	addr &= ~(CODE_CHUNK - 1ULL);
	known = tfind(&addr, &chunks, compare_chunks);
	if (known)
		return *known;

	if (++nr_chunks == MAX_CHUNKS)
		forget_code();

	chunk = must(calloc(1, sizeof(*chunk)));
	chunk->addr = addr;
	chunk->readable = read_kernel(addr, chunk->bytes);
	must(tsearch(chunk, &chunks, compare_chunks));
	return chunk;
}

static bool raw_insn_at(__u64 addr, struct insn *insn)
{
	size_t offset = addr % CODE_CHUNK, size = CODE_CHUNK - offset;
	/* A run of prefixes can make the decoder look beyond the longest instruction. */
	__u8 bytes[3 * MAX_INSN_SIZE];
	const struct chunk *chunk;

	memset(insn, 0, offsetof(struct insn, ops));
	insn->addr = addr;

	chunk = is_kernel(addr) ? chunk_at(addr) : NULL;
	if (!chunk || !chunk->readable)
		return false;

	if (size >= sizeof(bytes)) {
		decode(insn, chunk->bytes + offset);
		return true;
	}

	memcpy(bytes, chunk->bytes + offset, size);
	memcpy(bytes + size, chunk_at(addr + size)->bytes, sizeof(bytes) - size);
	decode(insn, bytes);
	return true;
}

/**
 * role_of - what the code at an address is for
 * @addr: any address
 *
 * Some generated thunks have no symbol, and with bpf_jit_harden neither have trampolines.
 * Their instructions tell them apart.
 */
enum role role_of(__u64 addr)
{
	const struct ksym *ksym = ksym_at(addr);
	struct insn insn;

	if (ksym)
		return ksym_role(ksym);
	if (!raw_insn_at(addr, &insn))
		return ROLE_CODE;

	return insn.flow == FLOW_JUMP && !insn.target ? ROLE_INDIRECT_THUNK : ROLE_TRAMPOLINE;
}

bool is_thunk(__u64 addr)
{
	return role_of(addr) == ROLE_RETURN_THUNK || role_of(addr) == ROLE_INDIRECT_THUNK;
}

/* Decode the instruction as the compiler meant it: without probes and mitigations. */
bool insn_at(__u64 addr, struct insn *insn)
{
	enum role role;

	if (!raw_insn_at(addr, insn))
		return false;
	if (!insn->target || (insn->flow != FLOW_JUMP && insn->flow != FLOW_CALL))
		return true;

	role = role_of(insn->target);
	if (role == ROLE_CODE || role_of(addr) != ROLE_CODE)
		return true;

	if (role == ROLE_RETURN_THUNK && insn->flow == FLOW_JUMP)
		insn->flow = FLOW_RETURN;
	else if (role == ROLE_TRAMPOLINE && function_at(addr, true))
		insn->flow = FLOW_NEXT;
	else if (role == ROLE_PADDING)
		insn->target = ksym_at(insn->target)->end;
	else if (role == ROLE_INDIRECT_THUNK || role == ROLE_TRAMPOLINE)
		insn->target = 0;

	return true;
}

/* The instruction that ends at @addr.  Lengths vary, so decode from the symbol's start. */
bool insn_before(__u64 addr, struct insn *insn)
{
	const struct ksym *ksym = ksym_at(addr - 1);
	__u64 at;

	for (at = ksym ? ksym->addr : addr; at < addr; at += insn->size)
		if (!raw_insn_at(at, insn))
			return false;

	return ksym && at == addr && insn_at(insn->addr, insn);
}

/* Is @addr where calls of a function arrive? */
bool is_entrance(__u64 addr)
{
	const struct ksym *ksym = ksym_at(addr);
	struct insn insn;
	__u64 at;

	if (!ksym || ksym_role(ksym) == ROLE_PADDING)
		return ksym;

	for (at = ksym->addr; at < addr && raw_insn_at(at, &insn) && insn.prelude;)
		at += insn.size;

	return at == addr;
}

/* Can the CPU get from @from to @to without taking a branch? */
bool runs_straight(__u64 from, __u64 to)
{
	struct insn insn;

	if (to - from > MAX_STRETCH)
		return false;

	for (; from < to; from += insn.size)
		if (!insn_at(from, &insn) || (insn.flow != FLOW_NEXT && !insn.condition.flags))
			return false;

	return from == to;
}

/* False for a function such as panic(): the code after a call of it is unrelated to the call. */
bool can_return(__u64 function)
{
	const struct ksym *ksym = ksym_at(function);
	struct insn insn;

	if (!ksym)
		return true;

	for (__u64 at = function; at < ksym->end && insn_at(at, &insn); at += insn.size) {
		if (insn.flow == FLOW_RETURN ||
		    (insn.flow == FLOW_JUMP && !same_function(at, insn.target)))
			return true;
	}

	return false;
}
