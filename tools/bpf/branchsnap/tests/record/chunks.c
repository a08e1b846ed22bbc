// SPDX-License-Identifier: GPL-2.0
/*
 * Writing the capture to stdout.  As in a live run, a symbol comes just before the first
 * record that needs it, and has its code only if a record needs that.
 */
#include <linux/perf_event.h>
#include <string.h>

#include "record.h"

#define KERNEL_OBJECT	1
/* The offset of "error" in the objects of fixed/requests.c. */
#define REQUEST_FIELD	24

static void send(struct chunk *chunk)
{
	if (!is_well_formed(chunk))
		die("a chunk of type %u is not well formed", chunk->type);
	if (!write_chunk(stdout, chunk))
		die_errno("cannot write");
	free(chunk);
}

static __u64 captured(const struct vmlinux *vmlinux, __u64 addr)
{
	return kernel_address(KERNEL_OBJECT, addr - vmlinux->stext + STEXT_OFFSET);
}

void write_start(const struct tracer *tracer, bool again)
{
	static const char command[] = "branchsnap\0--\0toy\0it's\0\033";
	const struct vmlinux *vmlinux = tracer->vmlinux;
	struct chunk *chunk = new_chunk(CHUNK_SESSION, sizeof(struct session_chunk));
	struct object_chunk *object;

	*(struct session_chunk *)chunk->data = (struct session_chunk) {
		.arch	= vmlinux->arch->id,
		.mode	= MODE_SYSCALLS,
		.filter	= PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL,
		.wanted	= WANT_ERRORS,
		.flags	= SESSION_HELD | SESSION_COMMAND | (again ? SESSION_AGAIN : 0) |
			  (tracer->means == FLAT ? SESSION_FLAT : 0),
	};
	if (!write_file_head(stdout))
		die_errno("cannot write");
	chunk = append_string(chunk, "toy");
	chunk = append_string(chunk, tracer->means >= NO_RECORDER ? "there is no recorder" : "");
	chunk = append_string(chunk, "");
	send(append(chunk, command, sizeof(command)));

	chunk = new_chunk(CHUNK_OBJECT, sizeof(*object));
	object = (void *)chunk->data;
	object->number = KERNEL_OBJECT;
	object->kind = OBJECT_KERNEL;
	object->id_size = vmlinux->id_size;
	memcpy(object->id, vmlinux->id, vmlinux->id_size);
	send(append_string(chunk, "vmlinux"));
}

static void write_symbol(const struct vmlinux *vmlinux, struct toy_symbol *symbol, bool with_code);

static struct chunk *append_code(struct chunk *chunk, const struct vmlinux *vmlinux,
				 const struct toy_symbol *symbol)
{
	struct insn insn;

	for (__u64 offset = 0; offset < symbol->size; offset += insn.size) {
		struct link link = { .offset = offset };

		toy_insn_at(vmlinux, symbol->addr + offset, &insn);
		if (insn.flow == FLOW_NEXT || !insn.target ||
		    insn.target - symbol->addr < symbol->size)
			continue;

		write_symbol(vmlinux, toy_symbol_at(vmlinux, insn.target), false);
		link.target = captured(vmlinux, insn.target);
		chunk = append(chunk, &link, sizeof(link));
		((struct symbol_chunk *)chunk->data)->nr_links++;
	}

	chunk = append(chunk, vmlinux->code + (symbol->addr - vmlinux->start), symbol->size);
	conceal(vmlinux->arch, chunk->data + chunk->size - symbol->size, symbol->size,
		symbol->addr);
	return chunk;
}

static enum role role_named(const char *name)
{
	if (!strcmp(name, "ftrace_trampoline"))
		return ROLE_TRAMPOLINE;
	if (!strncmp(name, "_restgpr0_", 10))
		return ROLE_RETURN_THUNK;
	if (!strncmp(name, "_savegpr", 8) || !strncmp(name, "_restgpr1_", 10))
		return ROLE_SAVES_REGISTERS;

	return strcmp(name, "__stack_chk_fail") ? ROLE_CODE : ROLE_FATAL;
}

static void write_symbol(const struct vmlinux *vmlinux, struct toy_symbol *symbol, bool with_code)
{
	struct chunk *chunk;

	if (symbol->written >= (with_code ? WITH_CODE : WITHOUT_CODE))
		return;

	symbol->written = with_code ? WITH_CODE : WITHOUT_CODE;
	chunk = new_chunk(CHUNK_SYMBOL, sizeof(struct symbol_chunk));
	*(struct symbol_chunk *)chunk->data = (struct symbol_chunk) {
		.addr		= captured(vmlinux, symbol->addr),
		.size		= symbol->size,
		.code_size	= with_code ? symbol->size : 0,
		.resume		= symbol->probed ? symbol->resume : 0,
		.role		= role_named(symbol->name),
		.kind		= symbol->kind,
		.flags		= symbol->probed ? SYMBOL_TRACEABLE | SYMBOL_PROBED : 0,
	};

	if (with_code)
		chunk = append_code(chunk, vmlinux, symbol);
	send(append_string(chunk, symbol->name));
}

static size_t function_length(const char *name)
{
	return (strstr(name, ".cold") ?: strchr(name, '\0')) - name;
}

/* Write the symbols that a record with @addr needs.  Return: @addr as the capture has it. */
static __u64 mention(const struct vmlinux *vmlinux, __u64 addr)
{
	struct toy_symbol *symbol = toy_symbol_at(vmlinux, addr);
	size_t length = function_length(symbol->name);

	if (addr >= vmlinux->end) {
		write_symbol(vmlinux, symbol, false);
	} else if (symbol->written != WITH_CODE) {
		for (int i = 0; i < vmlinux->nr_symbols; i++) {
			struct toy_symbol *part = &vmlinux->symbols[i];

			if (part->size && function_length(part->name) == length &&
			    !strncmp(part->name, symbol->name, length))
				write_symbol(vmlinux, part, true);
		}
	}

	return captured(vmlinux, addr);
}

/* The thread's ID tells the case. */
void write_failure(const struct tracer *tracer, int number, const char *syscall)
{
	const struct vmlinux *vmlinux = tracer->vmlinux;
	struct failure_chunk failure = {
		.task		= { 1, number, "toy" },
		.result		= tracer->hits[tracer->nr_hits - 1].value,
		.state		= LOG_WHOLE,
		.via		= tracer->is_request ? VIA_IO_URING : VIA_RESULT,
		.end		= tracer->is_request ? END_STORES : END_RETURNS,
		.field		= tracer->is_request ? REQUEST_FIELD : 0,
		.slot		= number % MAX_SLOTS,
		.nr_hits	= tracer->nr_hits,
	};
	struct chunk *chunk = new_chunk(CHUNK_FAILURE, sizeof(failure));

	/* Without branches, nothing tells which of the functions without a probe have run. */
	for (int i = 0; tracer->means >= NO_RECORDER && i < vmlinux->nr_symbols; i++)
		if (!vmlinux->symbols[i].probed && vmlinux->symbols[i].size)
			mention(vmlinux, vmlinux->symbols[i].addr);

	for (int i = 0; i < tracer->nr_hits; i++) {
		struct hit hit = tracer->hits[i];

		hit.function = mention(vmlinux, hit.function);
		if (hit.kind == HIT_ENTRY || (hit.kind == HIT_FORK && hit.value))
			hit.value = mention(vmlinux, hit.value);
		chunk = append(chunk, &hit, sizeof(hit));
	}

	for (int i = 0; i < tracer->nr_hits; i++) {
		for (int j = 0; j < tracer->hits[i].nr; j++, failure.nr_entries++) {
			struct branch_entry entry = tracer->pieces[i][j];

			entry.from = mention(vmlinux, entry.from);
			entry.to = mention(vmlinux, entry.to);
			chunk = append(chunk, &entry, sizeof(entry));
		}
	}

	snprintf(failure.syscall, sizeof(failure.syscall), "%s", syscall + strlen("sys_"));
	memcpy(chunk->data, &failure, sizeof(failure));
	send(chunk);
}

void write_run(void)
{
	send(new_chunk(CHUNK_RUN, 0));
}

void write_end(void)
{
	send(new_chunk(CHUNK_END, sizeof(struct end_chunk)));
	if (fflush(stdout))
		die_errno("cannot write");
}
