/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the finder's files share.
 */
#ifndef BRANCHSNAP_FILES_H
#define BRANCHSNAP_FILES_H

#include <elfutils/libdwfl.h>

#include "image/finder.h"

/* files.c */

/* The file of one object.  Each has its own libdw session. */
struct debug_file {
	struct debug_file *next;
	__u32 object;
	Dwfl *dwfl;
	Dwfl_Module *module;	/* NULL if the right file was not found */
	Dwarf_Addr stext;
	int fd;			/* of a user's file, or -1 */
	char *trouble;		/* why it has no source lines */
};

const struct debug_file *file_of(struct finder *finder, const struct object_chunk *object);
Dwarf_Addr address_in(Dwfl_Module *module, const char *symbol);

/* packages.c */

const char *installed_tree(struct finder *finder);

/* debuginfod.c */

char *ask_debuginfod(const struct object_chunk *object, const char *source);

/* sources.c */

/* A source file.  @lines[0] is its first line, and they are all in one string. */
struct source {
	char *path, **lines;
	int nr;
	bool differs;
};

struct source *source_named(struct finder *finder, const struct object_chunk *object,
			    const char *directory, const char *file);
void check_name(struct source *source, int line, const char *name);
void check_column(struct source *source, int line, int column);
char *copy_function(const struct source *source, int line);
char *copy_line(const struct source *source, int line);
void forget_sources(struct finder *finder);

#endif /* BRANCHSNAP_FILES_H */
