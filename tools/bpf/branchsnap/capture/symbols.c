// SPDX-License-Identifier: GPL-2.0
/*
 * From a real address to the capture's, by way of the chunk of its symbol.
 *
 * The code comes from the kernel's memory.  The kernel patches itself, so that in vmlinux would
 * not match the recorded branches.
 */

#include "capture/internal.h"

#define COLD		".cold"

/* One byte of code that has no symbol. */
struct nameless {
	__u64 addr;
	unsigned long version;
	__u32 offset;
};

static void *nameless_bytes;

static __u64 send_address(__u64 addr, bool code);

/*
 * Where generated code of @size bytes goes in its object.  Real distances would tell where it
 * is.  A gap keeps any two symbols from seeming to run into each other.
 */
static __u32 place_generated(__u32 size)
{
	static __u32 next;

	if (__builtin_add_overflow(next, size + 1, &next))
		die("the kernel has generated more code than a capture can describe");

	return next - size;
}

static struct chunk *new_symbol(__u64 addr, __u32 size, enum role role)
{
	struct chunk *chunk = new_chunk(CHUNK_SYMBOL, sizeof(struct symbol_chunk));
	struct symbol_chunk *symbol = (void *)chunk->data;

	symbol->addr = addr;
	symbol->size = size;
	symbol->role = role;
	symbol->kind = RESULT_UNKNOWN;
	return chunk;
}

/*
 * Some generated thunks have no symbol, and with bpf_jit_harden neither have trampolines.
 * Their instructions tell them apart.
 */
static enum role nameless_role(__u64 addr)
{
	__u8 bytes[MAX_INSN_SIZE];
	struct insn insn;

	if (!decode(arch_with(NATIVE_ARCH), &insn, addr, bytes,
		    read_kernel(bytes, addr, sizeof(bytes))))
		return ROLE_CODE;

	return insn.flow == FLOW_JUMP && !insn.target ? ROLE_INDIRECT_THUNK : ROLE_TRAMPOLINE;
}

static int compare_nameless(const void *a, const void *b)
{
	return compare(((const struct nameless *)a)->addr, ((const struct nameless *)b)->addr);
}

/* @is_code says that the byte is known to be ordinary code. */
static __u64 send_nameless(__u64 addr, bool is_code)
{
	struct nameless key = { .addr = addr }, *byte;
	struct nameless **known = tfind(&key, &nameless_bytes, compare_nameless);
	__u32 object = generated_object()->number;

	byte = known ? *known : must(malloc(sizeof(*byte)));
	if (!known || byte->version != ksyms_version()) {
		*byte = (struct nameless) { addr, ksyms_version(), place_generated(1) };
		must(tsearch(byte, &nameless_bytes, compare_nameless));
		queue_chunk(append_string(new_symbol(kernel_address(object, byte->offset), 1,
						     is_code ? ROLE_CODE : nameless_role(addr)),
					  ""));
	}

	return kernel_address(object, byte->offset);
}

/* Return: the code of @ksym, or NULL if it cannot be had.  free() it. */
static __u8 *read_code(const struct ksym *ksym)
{
	size_t size = ksym->end - ksym->addr;
	__u8 *code = must(calloc(1, size));

	/* The last symbol's end is a guess, so the part after a page's end may be unmapped. */
	if (read_kernel(code, ksym->addr, size) &&
	    (ksym->object->kind == OBJECT_KERNEL || modules_are_current()))
		return code;

	free(code);
	return NULL;
}

static bool is_cold_part(const struct ksym *part, const struct ksym *of)
{
	size_t length = strlen(of->name);

	return part && !strncmp(part->name, of->name, length) &&
	       !strncmp(part->name + length, COLD, strlen(COLD));
}

/* Append the links of @ksym and its concealed @code to its @chunk. */
static struct chunk *append_code(struct chunk *chunk, const struct ksym *ksym, __u8 *code)
{
	const struct arch *arch = arch_with(NATIVE_ARCH);
	size_t size = ksym->end - ksym->addr;
	struct insn insn;

	for (size_t at = 0; at < size && decode(arch, &insn, ksym->addr + at, code + at, size - at);
	     at += insn.size) {
		struct link link = { .offset = at };

		if ((insn.flow != FLOW_JUMP && insn.flow != FLOW_CALL) || !insn.target ||
		    insn.target - ksym->addr < size)
			continue;

		link.target = send_address(insn.target, is_cold_part(ksym_at(insn.target), ksym));
		chunk = append(chunk, &link, sizeof(link));
		((struct symbol_chunk *)chunk->data)->nr_links++;
	}

	conceal(arch, code, size, ksym->addr);
	((struct symbol_chunk *)chunk->data)->code_size = size;
	return append(chunk, code, size);
}

/* A cold part need not jump back, so only its name leads to the rest of its function. */
static void send_hot_part(const struct ksym *cold)
{
	char *name = must(strndup(cold->name, strstr(cold->name, COLD) - cold->name));

	for (const struct ksym *hot = NULL; (hot = ksym_named(name, '\0', hot));)
		if (hot->object == cold->object)
			send_address(hot->addr, true);

	free(name);
}

static void send_symbol(struct ksym *ksym, bool with_code)
{
	bool generated = ksym->object->kind == OBJECT_GENERATED;
	__u8 *code = with_code && !generated ? read_code(ksym) : NULL;
	bool known = ksym->sent != SENT_NOTHING;
	enum role role = ksym_role(ksym);
	struct symbol_chunk *symbol;
	struct chunk *chunk;

	if (!known)
		ksym->offset = generated ? place_generated(ksym->end - ksym->addr) :
					   ksym->addr - ksym->object->base;
	ksym->sent = code || (with_code && generated) ? SENT_CODE : SENT_NAME;
	if (known && !code)
		return;

	chunk = new_symbol(kernel_address(ksym->object->number, ksym->offset),
			   ksym->end - ksym->addr, role);
	symbol = (void *)chunk->data;
	if (ksym->function) {
		const struct function *function = &functions[ksym->function - 1];

		symbol->resume = function->site + arch_with(NATIVE_ARCH)->probe_size - ksym->addr;
		symbol->kind = function->kind;
		symbol->flags = SYMBOL_TRACEABLE | (function->probed ? SYMBOL_PROBED : 0);
	}

	queue_chunk(append_string(code ? append_code(chunk, ksym, code) : chunk, ksym->name));

	if (role == ROLE_PADDING)
		send_address(ksym->end, with_code);
	free(code);
}

static __u64 send_address(__u64 addr, bool code)
{
	struct ksym *ksym = ksym_at(addr);

	fill_inbox();
	if (!ksym || !number_of_object(ksym->object))
		return send_nameless(addr, ksym);

	if (ksym->sent < (code ? SENT_CODE : SENT_NAME))
		send_symbol(ksym, code);

	return kernel_address(ksym->object->number, ksym->offset + (addr - ksym->addr));
}

/* What a record has in place of @addr.  Queues the chunks that must come before that record. */
__u64 capture_address(__u64 addr)
{
	const struct ksym *ksym = is_kernel(addr) ? ksym_at(addr) : NULL;

	/* The search is slow.  It is seldom needed, as a function brings its cold part along. */
	if (ksym && ksym->sent < SENT_CODE && strstr(ksym->name, COLD))
		send_hot_part(ksym);

	return is_kernel(addr) ? send_address(addr, true) : addr;
}

/* Send the code of what @ksym leads to, as far as @level says.  Its own must have been sent. */
static void send_targets(struct ksym *ksym, unsigned int level, int depth)
{
	__u8 *code = ksym->sent >= SENT_CODE && ksym->sent < level &&
		     ksym->object->kind != OBJECT_GENERATED ? read_code(ksym) : NULL;
	size_t size = code ? ksym->end - ksym->addr : 0;
	const struct arch *arch = arch_with(NATIVE_ARCH);
	struct insn insn;

	if (code)
		ksym->sent = level;

	for (size_t at = 0; at < size && decode(arch, &insn, ksym->addr + at, code + at, size - at);
	     at += insn.size) {
		struct ksym *target = insn.flow == FLOW_NEXT ? NULL : ksym_at(insn.target);

		if (!target || target == ksym)
			continue;

		if (level == SENT_CALLEES && insn.flow == FLOW_CALL) {
			send_address(insn.target, true);
		} else if (!(target->function && functions[target->function - 1].probed) &&
			   ksym_role(target) == ROLE_CODE) {
			send_address(insn.target, true);
			send_unprobed(target, depth - 1);
		}
	}

	free(code);
}

void send_callees(struct ksym *ksym)
{
	send_targets(ksym, SENT_CALLEES, 1);
}

/* Send the functions without probes that @ksym calls, and theirs, down to @depth. */
void send_unprobed(struct ksym *ksym, int depth)
{
	if (depth)
		send_targets(ksym, SENT_UNPROBED, depth);
}
