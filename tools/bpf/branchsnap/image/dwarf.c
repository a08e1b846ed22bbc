// SPDX-License-Identifier: GPL-2.0
/*
 * Copying what the debug info says of one symbol into a chunk.
 */
#include <dwarf.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "image/files.h"

#define MAX_NESTING	256

/* A function's debug info may begin after the no-ops that ftrace patches. */
#define PATCH_AREA	16

/* A debug chunk in the making, for the code from @start to @end in the debug info's terms. */
struct builder {
	struct finder *finder;
	const struct object_chunk *object;
	bool kernel;
	Dwarf_Addr start, end;
	const char *directory;
	Dwarf_Files *files;
	struct debug_chunk head;
	struct debug_row *rows;
	struct debug_scope *scopes;
	struct debug_range *ranges;
	struct chunk *text;
	void *names;
};

struct name {
	__u32 offset;
	char *text;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

/* Return: the offset of @text in the chunk's. */
static __u32 add_text(struct builder *builder, const char *text)
{
	struct name key = { .text = (char *)(text ?: "") }, *name;
	struct name **known = tfind(&key, &builder->names, compare_names);

	if (known)
		return (*known)->offset;

	name = must(malloc(sizeof(*name) + strlen(key.text) + 1));
	*name = (struct name) {
		builder->text->size, memcpy(name + 1, key.text, strlen(key.text) + 1)
	};
	must(tsearch(name, &builder->names, compare_names));
	builder->text = append_string(builder->text, key.text);
	return name->offset;
}

static const char *relative(const struct builder *builder, const char *file)
{
	size_t skip = builder->directory ? strlen(builder->directory) : 0;

	if (!file)
		return "?";
	if (skip && !strncmp(file, builder->directory, skip) && file[skip] == '/')
		file += skip + 1;

	return strncmp(file, "./", 2) ? file : file + 2;
}

static struct source *source_of(struct builder *builder, __u32 file)
{
	return source_named(builder->finder, builder->object, builder->directory,
			    (const char *)builder->text->data + file);
}

/* The attribute may be that of the function which @die is an instance of. */
static Dwarf_Word number_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
	return value;
}

static __u32 line_of(Dwarf_Die *die, int name)
{
	return number_of(die, name) % MAX_LINE;
}

static void add_ranges(struct builder *builder, Dwarf_Die *die, __u32 scope)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (end <= builder->start || start >= builder->end)
			continue;

		builder->ranges = grow(builder->ranges, builder->head.nr_ranges,
				       sizeof(*builder->ranges));
		builder->ranges[builder->head.nr_ranges++] = (struct debug_range) {
			start > builder->start ? start - builder->start : 0,
			(end < builder->end ? end : builder->end) - builder->start, scope
		};
	}
}

static __u32 add_scope(struct builder *builder, Dwarf_Die *die, __u32 parent)
{
	const char *call_file = dwarf_filesrc(builder->files, number_of(die, DW_AT_call_file), NULL,
					      NULL);
	struct debug_scope scope = {
		.name		= add_text(builder, dwarf_diename(die)),
		.parent		= parent,
		.file		= add_text(builder, relative(builder, dwarf_decl_file(die))),
		.line		= line_of(die, DW_AT_decl_line),
		.call_file	= add_text(builder, relative(builder, call_file)),
		.call_line	= line_of(die, DW_AT_call_line),
		.call_column	= (__u16)number_of(die, DW_AT_call_column),
	};

	builder->scopes = grow(builder->scopes, builder->head.nr_scopes, sizeof(scope));
	builder->scopes[builder->head.nr_scopes] = scope;
	add_ranges(builder, die, builder->head.nr_scopes);
	return builder->head.nr_scopes++;
}

/*
 * Add the inlined calls in @die.  For the kernel that is all of them, so that the parts of a
 * function, such as its ".cold" one, number their scopes alike.
 */
static void add_inlined(struct builder *builder, Dwarf_Die *die, __u32 scope, int depth)
{
	Dwarf_Die child;

	for (int end = depth == MAX_NESTING || dwarf_child(die, &child); !end;
	     end = dwarf_siblingof(&child, &child)) {
		if (!builder->kernel && dwarf_haspc(&child, builder->start) <= 0)
			continue;

		if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
			add_inlined(builder, &child, add_scope(builder, &child, scope), depth + 1);
		else if (dwarf_tag(&child) == DW_TAG_lexical_block)
			add_inlined(builder, &child, scope, depth + 1);
	}
}

static void add_scopes(struct builder *builder, Dwarf_Die *unit)
{
	Dwarf_Die die;

	for (int end = dwarf_child(unit, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_subprogram &&
		    (dwarf_haspc(&die, builder->start) > 0 ||
		     dwarf_haspc(&die, MIN(builder->start + PATCH_AREA, builder->end - 1)) > 0)) {
			add_inlined(builder, &die, add_scope(builder, &die, 0), 0);
			return;
		}
	}

	/* Assembly code has rows, but may have no function. */
	builder->scopes = must(calloc(1, sizeof(*builder->scopes)));
	builder->head.nr_scopes = 1;
}

static Dwarf_Addr address_of(Dwarf_Lines *lines, size_t i)
{
	Dwarf_Addr addr = 0;

	dwarf_lineaddr(dwarf_onesrcline(lines, i), &addr);
	return addr;
}

static void add_row(struct builder *builder, Dwarf_Line *line, Dwarf_Addr addr)
{
	bool ends = false, begins = false;
	int number = 0, column = 0;

	dwarf_lineendsequence(line, &ends);
	if (ends)
		return;

	dwarf_lineno(line, &number);
	dwarf_linecol(line, &column);
	dwarf_linebeginstatement(line, &begins);
	builder->rows = grow(builder->rows, builder->head.nr_rows, sizeof(*builder->rows));
	builder->rows[builder->head.nr_rows++] = (struct debug_row) {
		addr > builder->start ? addr - builder->start : 0,
		add_text(builder, relative(builder, dwarf_linesrc(line, NULL, NULL))),
		(__u32)number % MAX_LINE, column, begins
	};
}

static void add_rows(struct builder *builder, Dwarf_Die *unit)
{
	size_t nr = 0, low = 0, high;
	Dwarf_Lines *lines;

	dwarf_getsrclines(unit, &lines, &nr);
	for (high = nr; low < high;) {
		if (address_of(lines, (low + high) / 2) < builder->start)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}

	/* The code may begin in the middle of a row's. */
	low -= low && low < nr && address_of(lines, low) > builder->start;
	for (; low < nr && address_of(lines, low) < builder->end; low++)
		add_row(builder, dwarf_onesrcline(lines, low), address_of(lines, low));
}

/* Nobody is shown the text of a primitive that is inlined, so it need not be read. */
static bool needs_text(const struct builder *builder, __u32 file)
{
	return file == builder->scopes->file ||
	       !is_primitive((const char *)builder->text->data + file);
}

static void check_sources(struct builder *builder)
{
	struct source *source = NULL;

	for (struct debug_row *row = builder->rows; row < builder->rows + builder->head.nr_rows;
	     row++) {
		if (row == builder->rows || row->file != row[-1].file)
			source = needs_text(builder, row->file) ? source_of(builder, row->file) :
								  NULL;
		if (source)
			check_column(source, row->line, row->column);
	}

	for (struct debug_scope *scope = builder->scopes;
	     scope < builder->scopes + builder->head.nr_scopes; scope++)
		if (needs_text(builder, scope->file))
			check_name(source_of(builder, scope->file), scope->line,
				   (const char *)builder->text->data + scope->name);
}

static void add_sources(struct builder *builder)
{
	check_sources(builder);

	for (struct debug_scope *scope = builder->scopes;
	     scope < builder->scopes + builder->head.nr_scopes; scope++) {
		struct source *source;
		char *text;

		if (!needs_text(builder, scope->file))
			continue;

		source = source_of(builder, scope->file);
		text = copy_function(source, scope->line);
		scope->source = add_text(builder, text);
		builder->head.flags |= source->differs ? DEBUG_DIFFERS :
				       source->nr ? 0 : DEBUG_NO_SOURCE;
		builder->finder->lacks_source |= builder->object->kind == OBJECT_KERNEL &&
						 scope == builder->scopes && scope->line &&
						 (source->differs || !source->nr);
		free(text);
	}
}

/* A program can name any file as its source.  So take just the one line, if that is printed. */
static void add_user_line(struct builder *builder)
{
	struct debug_scope *scope = &builder->scopes[builder->head.nr_scopes - 1];
	struct debug_row *row = &builder->rows[builder->head.nr_rows - 1];
	struct source *source = source_of(builder, row->file);
	char *text;

	check_column(source, row->line, row->column);
	text = copy_line(source, row->line);
	scope->line = row->line;
	scope->source = add_text(builder, text);
	free(text);
}

/* How the unit's file names begin, before the path in the kernel's tree.  Return: its length. */
static size_t find_top(const struct builder *builder, const char **top)
{
	static const char header[] = "include/linux/types.h";

	for (size_t i = 0; (*top = dwarf_filesrc(builder->files, i, NULL, NULL)); i++) {
		size_t length = strlen(*top = relative(builder, *top)) - strlen(header);

		if ((long)length >= 0 && !strcmp(*top + length, header) &&
		    (!length || (*top)[length - 1] == '/'))
			return length;
	}

	return 0;
}

static void shorten(const struct builder *builder, const char *top, size_t length, __u32 *file)
{
	if (!strncmp((const char *)builder->text->data + *file, top, length))
		*file += length;
}

/* A kernel that was built outside of its tree has the way there in each name. */
static void shorten_files(struct builder *builder)
{
	const char *top;
	size_t length = find_top(builder, &top);

	for (__u32 i = 0; length && i < builder->head.nr_rows; i++)
		shorten(builder, top, length, &builder->rows[i].file);
	for (__u32 i = 0; length && i < builder->head.nr_scopes; i++) {
		shorten(builder, top, length, &builder->scopes[i].file);
		shorten(builder, top, length, &builder->scopes[i].call_file);
	}
}

static void add_code(struct builder *builder, Dwfl_Module *module, Dwarf_Addr addr, __u64 size)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr bias;
	Dwarf_Die *unit = dwfl_module_addrdie(module, addr, &bias);

	unit = unit ?: dwfl_module_addrdie(module, addr + MIN(PATCH_AREA, size - 1), &bias);
	if (!unit || dwarf_getsrcfiles(unit, &builder->files, NULL))
		return;

	builder->start = addr - bias;
	builder->end = builder->start + size;
	builder->directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	if (strstr(dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "", "clang"))
		builder->head.flags |= DEBUG_CLANG;

	add_scopes(builder, unit);
	add_rows(builder, unit);
	if (builder->head.nr_rows && builder->kernel) {
		add_sources(builder);
		shorten_files(builder);
	} else if (builder->head.nr_rows && builder->finder->user_sources) {
		add_user_line(builder);
	}
}

static void add_symbol(struct builder *builder, const struct debug_file *file,
		       const struct symbol *symbol)
{
	Dwarf_Addr addr = file->stext ? file->stext + (__u32)symbol->addr - STEXT_OFFSET :
					address_in(file->module, symbol->name);

	if (addr)
		add_code(builder, file->module, addr, symbol->end - symbol->addr);
}

static void add_user_byte(struct builder *builder, Dwfl_Module *module, __u64 at)
{
	GElf_Addr bias, addr;
	GElf_Phdr segment;
	GElf_Off offset = 0;
	GElf_Sym sym;
	Elf *elf = dwfl_module_getelf(module, &bias);

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || at - segment.p_offset >= segment.p_filesz)
			continue;

		addr = at - segment.p_offset + segment.p_vaddr + bias;
		builder->head.name = add_text(builder, dwfl_module_addrinfo(module, addr, &offset,
									    &sym, NULL, NULL,
									    NULL));
		builder->head.offset = offset;
		return add_code(builder, module, addr, 1);
	}
}

static struct chunk *finish(struct builder *builder)
{
	struct debug_chunk *head = &builder->head;
	struct chunk *chunk = new_chunk(CHUNK_DEBUG, 0);

	head->text_size = builder->text->size;
	chunk = append(chunk, head, sizeof(*head));
	chunk = append(chunk, builder->rows, head->nr_rows * sizeof(*builder->rows));
	chunk = append(chunk, builder->scopes, head->nr_scopes * sizeof(*builder->scopes));
	chunk = append(chunk, builder->ranges, head->nr_ranges * sizeof(*builder->ranges));
	chunk = append(chunk, builder->text->data, head->text_size);

	free(builder->rows);
	free(builder->scopes);
	free(builder->ranges);
	free(builder->text);
	tdestroy(builder->names, free);
	return chunk;
}

struct chunk *find_debug(struct finder *finder, const struct image *image, __u64 addr)
{
	const struct symbol *symbol = symbol_at(image, addr);
	const struct object_chunk *object = object_numbered(image, symbol ? object_number(addr) :
									    addr >> 48);
	const struct debug_file *file = object ? file_of(finder, object) : NULL;
	struct builder builder = {
		.finder		= finder,
		.object		= object,
		.kernel		= symbol,
		.head.addr	= addr,
		.text		= new_chunk(CHUNK_DEBUG, 0),
	};

	add_text(&builder, "");
	if (file)
		builder.head.trouble = add_text(&builder, file->trouble);
	if (file && file->module && symbol)
		add_symbol(&builder, file, symbol);
	else if (file && file->module)
		add_user_byte(&builder, file->module, user_key(0, addr));

	return finish(&builder);
}
