// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinding a copy of a user stack, by the tables in the programs' files.  Few distributions
 * build with frame pointers.
 */
#include <unistd.h>

#include "image/files.h"

/* In Power's DWARF. */
#define LINK_REGISTER	65

struct unwinder {
	struct finder *finder;
	const struct image *image;
	const struct stack_chunk *stack;
	size_t size;
	Dwfl *dwfl;
	__u64 *keys;
	int nr;
};

static const struct mapping *mapping_at(const struct stack_chunk *stack, __u64 addr)
{
	for (__u32 i = 0; i < stack->nr_mappings; i++)
		if (addr >= stack->mappings[i].start && addr < stack->mappings[i].end)
			return &stack->mappings[i];

	return NULL;
}

/* Tell libdw of the file that has @addr.  Return: false if there is none. */
static bool report_file(struct unwinder *unwinder, __u64 addr)
{
	const struct mapping *mapping = mapping_at(unwinder->stack, addr);
	const struct object_chunk *object = mapping ? object_numbered(unwinder->image,
								      mapping->object) : NULL;
	const struct debug_file *file = object ? file_of(unwinder->finder, object) : NULL;
	GElf_Phdr segment;
	GElf_Addr bias;
	Elf *elf = file && file->module ? dwfl_module_getelf(file->module, &bias) : NULL;
	__u64 at = elf ? addr - mapping->start + mapping->offset : 0;

	for (int i = 0, fd; elf && !dwfl_addrmodule(unwinder->dwfl, addr) &&
	     gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || at - segment.p_offset >= segment.p_filesz)
			continue;

		fd = dup(file->fd);
		dwfl_report_begin_add(unwinder->dwfl);
		if (fd >= 0 && !dwfl_report_elf(unwinder->dwfl, object->name, object->name, fd,
						addr - (at - segment.p_offset + segment.p_vaddr),
						true))
			close(fd);
		dwfl_report_end(unwinder->dwfl, NULL, NULL);
	}

	return elf && dwfl_addrmodule(unwinder->dwfl, addr);
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	pid_t tid = !*thread;

	*thread = unwinder;
	return tid;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr addr, Dwarf_Word *word, void *data)
{
	const struct unwinder *unwinder = data;
	const struct stack_chunk *stack = unwinder->stack;
	__u64 offset = addr - stack->start;

	if (offset > unwinder->size || unwinder->size - offset < sizeof(*word))
		return false;

	memcpy(word, (const char *)(stack->mappings + stack->nr_mappings) + offset, sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
	const struct unwinder *unwinder = data;
	const struct stack_chunk *stack = unwinder->stack;

	dwfl_thread_state_register_pc(thread, stack->pc);
	if (unwinder->image->arch->id == ARCH_POWERPC)
		dwfl_thread_state_registers(thread, LINK_REGISTER, 1,
					    (const Dwarf_Word *)&stack->link);
	return dwfl_thread_state_registers(thread, 0, stack->nr_registers,
					   (const Dwarf_Word *)stack->registers);
}

static int take_frame(Dwfl_Frame *frame, void *data)
{
	struct unwinder *unwinder = data;
	const struct mapping *mapping;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;

	/* A return address may be past its function's end, so name the call before it. */
	pc -= !!unwinder->nr;
	mapping = mapping_at(unwinder->stack, pc);
	if (mapping)
		unwinder->keys[unwinder->nr++] = user_key(mapping->object,
							  pc - mapping->start + mapping->offset);

	return unwinder->nr < MAX_USER_FRAMES && report_file(unwinder, pc) ? DWARF_CB_OK :
									     DWARF_CB_ABORT;
}

static const Dwfl_Callbacks files = { .find_debuginfo = dwfl_standard_find_debuginfo };

static const Dwfl_Thread_Callbacks threads = {
	.next_thread		= next_thread,
	.memory_read		= read_word,
	.set_initial_registers	= set_registers,
};

int unwind(struct finder *finder, const struct image *image, const struct chunk *chunk, __u64 *keys)
{
	const struct stack_chunk *stack = (const void *)chunk->data;
	struct unwinder unwinder = {
		finder, image, stack,
		chunk->size - sizeof(*stack) - stack->nr_mappings * sizeof(struct mapping),
		must(dwfl_begin(&files)), keys, 0
	};

	if (report_file(&unwinder, stack->pc) &&
	    dwfl_attach_state(unwinder.dwfl, NULL, 1, &threads, &unwinder))
		dwfl_getthread_frames(unwinder.dwfl, 1, take_frame, &unwinder);

	dwfl_end(unwinder.dwfl);
	return unwinder.nr;
}
