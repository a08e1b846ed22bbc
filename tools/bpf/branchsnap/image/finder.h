/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The FINDER makes debug chunks from the files of this machine:
 *
 *	files.c		finds an object's file by its build ID
 *	dwarf.c		copies one symbol's rows and scopes out of it
 *	sources.c	adds the text of each scope, if that is what was compiled
 *	packages.c	knows where distributions put those, and how to install them
 *	debuginfod.c	asks a server for them
 *	unwind.c	finds the callers in a user stack
 */
#ifndef BRANCHSNAP_FINDER_H
#define BRANCHSNAP_FINDER_H

#include "image/image.h"

struct finder {
	const char *kernel_dir;		/* or NULL */
	const char *release;
	bool live;			/* the capture's processes and files are this machine's */
	bool user_sources;		/* the lines of user programs are quoted */

	bool lacks_debug;		/* the kernel's debug info has not been found */
	bool lacks_source;		/* the same for the text of one of its functions */

	struct debug_file *files;
	char *tree;			/* the installed sources, "" if there are none, or NULL */
	size_t base_heap;
	void *sources;
};

/* dwarf.c */

/* @addr is as for debug_at().  If there is no debug info, the chunk says why. */
struct chunk *find_debug(struct finder *finder, const struct image *image, __u64 addr);

/* unwind.c */

#define MAX_USER_FRAMES	32

/* Set @keys to the frames of a CHUNK_STACK, as user_key() makes them.  Return: how many. */
int unwind(struct finder *finder, const struct image *image, const struct chunk *chunk,
	   __u64 *keys);

/* packages.c */

/* Return: a command for root's shell that installs what has been lacking, or NULL.  free() it. */
char *install_command(const struct finder *finder);

/* files.c */

/* Let go of all files.  The finder can still be used. */
void finder_close(struct finder *finder);

#endif /* BRANCHSNAP_FINDER_H */
