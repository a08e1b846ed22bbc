// SPDX-License-Identifier: GPL-2.0
/*
 * Reading a toy kernel's file, for what kallsyms and BTF tell of a real one.
 */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>

#include "record.h"

#define TRAMPOLINE_SIZE	256

static void add_symbol(struct vmlinux *vmlinux, const char *name, __u64 addr, __u32 resume)
{
	vmlinux->symbols = grow(vmlinux->symbols, vmlinux->nr_symbols, sizeof(*vmlinux->symbols));
	vmlinux->symbols[vmlinux->nr_symbols++] = (struct toy_symbol) {
		.name = name, .addr = addr, .resume = resume, .kind = RESULT_UNKNOWN
	};
}

static int by_address(const void *a, const void *b)
{
	return compare(((struct toy_symbol *)a)->addr, ((struct toy_symbol *)b)->addr);
}

static void read_symbols(struct vmlinux *vmlinux, Elf *elf, Elf_Scn *section)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	const Elf64_Sym *symbols = data->d_buf;
	bool is_power = vmlinux->arch->id == ARCH_POWERPC;

	for (const Elf64_Sym *sym = symbols; sym < symbols + data->d_size / sizeof(*sym); sym++) {
		const char *name = elf_strptr(elf, elf64_getshdr(section)->sh_link, sym->st_name);

		if (!strcmp(name, "_stext"))
			vmlinux->stext = sym->st_value;
		else if (ELF64_ST_TYPE(sym->st_info) != STT_FUNC)
			continue;

		add_symbol(vmlinux, name, sym->st_value,
			   is_power ? PPC64_LOCAL_ENTRY_OFFSET(sym->st_other) : 0);
	}
}

static enum result_kind kind_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0;
	Dwarf_Die type;

	if (!dwarf_formref_die(dwarf_attr_integrate(function, DW_AT_type, &attribute), &type))
		return RESULT_NONE;
	if (dwarf_tag(&type) == DW_TAG_pointer_type)
		return RESULT_POINTER;
	if (dwarf_bytesize(&type) != sizeof(int))
		return dwarf_bytesize(&type) == 1 ? RESULT_BOOL : RESULT_LONG;

	dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
	return encoding == DW_ATE_signed ? RESULT_INT : RESULT_UNSIGNED;
}

/* A compiler's clone of a function has a suffix, a probe of its own and the same result. */
static int describe(Dwarf_Die *function, void *data)
{
	const char *name = dwarf_diename(function) ?: "";
	struct vmlinux *vmlinux = data;

	for (int i = 0; i < vmlinux->nr_symbols; i++) {
		struct toy_symbol *symbol = &vmlinux->symbols[i];

		if (strcspn(symbol->name, ".") != strlen(name) ||
		    strncmp(symbol->name, name, strlen(name)) || strstr(symbol->name, ".cold"))
			continue;

		symbol->kind = kind_of(function);
		symbol->probed = !strstr(name, "notrace");
	}

	return DWARF_CB_OK;
}

void load_vmlinux(struct vmlinux *vmlinux, const char *path)
{
	Elf_Scn *section = NULL;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	Dwarf *dwarf;
	int machine;
	Elf *elf;

	dwarf = dwarf_begin(open(path, O_RDONLY | O_CLOEXEC), DWARF_C_READ);
	if (!dwarf)
		die("%s: %s", path, dwarf_errmsg(-1));

	elf = dwarf_getelf(dwarf);
	machine = elf64_getehdr(elf)->e_machine;
	*vmlinux = (struct vmlinux) {
		.arch = arch_with(machine == EM_X86_64 ? ARCH_X86 :
				  machine == EM_AARCH64 ? ARCH_ARM64 : ARCH_POWERPC),
	};
	vmlinux->id_size = dwelf_elf_gnu_build_id(elf, (const void **)&vmlinux->id);

	while ((section = elf_nextscn(elf, section))) {
		const Elf64_Shdr *head = elf64_getshdr(section);

		if (head->sh_type == SHT_SYMTAB)
			read_symbols(vmlinux, elf, section);
		if (!(head->sh_flags & SHF_EXECINSTR))
			continue;
		if (vmlinux->code)
			die("%s has more than one section of code", path);

		vmlinux->code = elf_getdata(section, NULL)->d_buf;
		vmlinux->start = head->sh_addr;
		vmlinux->end = head->sh_addr + head->sh_size;
	}

	if (!vmlinux->code || !vmlinux->stext || vmlinux->id_size <= 0)
		die("%s lacks code, _stext or a build ID", path);

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		dwarf_getfuncs(&die, describe, vmlinux, 0);

	qsort(vmlinux->symbols, vmlinux->nr_symbols, sizeof(*vmlinux->symbols), by_address);
	add_symbol(vmlinux, "ftrace_trampoline", vmlinux->end, 0);
	for (int i = 0; i < vmlinux->nr_symbols; i++) {
		struct toy_symbol *symbol = &vmlinux->symbols[i];

		symbol->size = symbol->addr == vmlinux->end ? TRAMPOLINE_SIZE :
							      symbol[1].addr - symbol->addr;
	}
}

static int by_range(const void *key, const void *element)
{
	const struct toy_symbol *symbol = element;
	__u64 addr = *(__u64 *)key;

	return addr < symbol->addr ? -1 : addr - symbol->addr >= symbol->size;
}

struct toy_symbol *toy_symbol_at(const struct vmlinux *vmlinux, __u64 addr)
{
	struct toy_symbol *symbol = bsearch(&addr, vmlinux->symbols, vmlinux->nr_symbols,
					    sizeof(*symbol), by_range);

	if (!symbol)
		die("no symbol at %#llx", addr);
	return symbol;
}

void toy_insn_at(const struct vmlinux *vmlinux, __u64 addr, struct insn *insn)
{
	if (addr < vmlinux->start || addr >= vmlinux->end ||
	    !decode(vmlinux->arch, insn, addr, vmlinux->code + (addr - vmlinux->start),
		    vmlinux->end - addr))
		die("no instruction at %#llx", addr);
}
