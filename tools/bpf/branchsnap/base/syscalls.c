// SPDX-License-Identifier: GPL-2.0
/*
 * The names of system calls.
 */
#include <string.h>

#include "base/base.h"

/* Is the kernel's @syscall the one that users call @name?  A few differ, such as newuname. */
bool syscall_is_called(const char *syscall, const char *name)
{
	size_t length = strlen(name);

	/* An architecture may wrap a call in one of its own, such as arm64_personality. */
	if ((!strncmp(syscall, "arm64_", 6) || !strncmp(syscall, "ppc64_", 6)) &&
	    !strcmp(syscall + 6, name))
		return true;

	return (!strncmp(syscall, name, length) &&
		(!syscall[length] || !strcmp(syscall + length, "64"))) ||
	       (!strncmp(syscall, "new", 3) && !strcmp(syscall + 3, name)) ||
	       (!strcmp(syscall, "umount") && !strcmp(name, "umount2"));
}
