/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What all of the tool shares.  A failure passes through its directories in this order, and
 * each includes only headers of those above it:
 *
 *	base/		this, and the names of errnos and system calls
 *	arch/		a decoder for each instruction set
 *	format/		the CAPTURE: a stream of chunks that says what the kernel has done
 *	capture/	probes the running kernel, and makes those chunks
 *	image/		the code, symbols and debug info that a capture's chunks describe
 *	infer/		from a capture's log and its image to a VERDICT; no I/O and no globals
 *	output/		prints verdicts as text or JSON, and decides nothing
 *	cli/		the options, the command, and the loop that joins all of those
 *
 * Only capture/ needs a kernel.  A live run explains a capture as it comes.
 */
#ifndef BRANCHSNAP_BASE_H
#define BRANCHSNAP_BASE_H

#include <err.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define VERSION			"1.3"

/* The statuses of env(1) and timeout(1), which a command is unlikely to use itself. */
#define EXIT_TOOL		125
#define EXIT_CANNOT_RUN		126
#define EXIT_NOT_FOUND		127

#define die(...)		errx(EXIT_TOOL, __VA_ARGS__)
#define die_errno(...)		err(EXIT_TOOL, __VA_ARGS__)

#define fallthrough		__attribute__((__fallthrough__))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define MAX_ERRNO		4095
#define ERESTARTSYS		512
#define ERESTARTNOINTR		513
#define ERESTARTNOHAND		514
#define ERESTART_RESTARTBLOCK	516

static inline void *must(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

/* Make room for one more in an array of @nr elements, which only grow() may allocate. */
static inline void *grow(void *array, size_t nr, size_t size)
{
	return nr & (nr - 1) ? array : must(reallocarray(array, 2 * nr + 1, size));
}

static inline int compare(__u64 a, __u64 b)
{
	return (a > b) - (a < b);
}

static inline bool is_errno(__s64 result)
{
	return result < 0 && result >= -MAX_ERRNO;
}

static inline bool is_kernel(__u64 addr)
{
	return (__s64)addr < 0;
}

/* errnos.c */

const char *errno_name(__s64 result);
int errno_named(const char *name);
bool is_routine(__s64 result);
bool is_question(const char *syscall, __s64 result);

/* syscalls.c */

bool syscall_is_called(const char *syscall, const char *name);

#endif /* BRANCHSNAP_BASE_H */
