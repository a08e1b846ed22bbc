// SPDX-License-Identifier: GPL-2.0
/*
 * The names of errors, the kernel's own included.
 */
#include <errno.h>
#include <string.h>

#include "base/base.h"

/* The C library knows none of these, or knows the number by another name. */
static const struct {
	int number;
	const char *name;
} more_names[] = {
	{ 512, "ERESTARTSYS" }, { 513, "ERESTARTNOINTR" }, { 514, "ERESTARTNOHAND" },
	{ 515, "ENOIOCTLCMD" }, { 516, "ERESTART_RESTARTBLOCK" }, { 517, "EPROBE_DEFER" },
	{ 518, "EOPENSTALE" }, { 519, "ENOPARAM" }, { 521, "EBADHANDLE" }, { 522, "ENOTSYNC" },
	{ 523, "EBADCOOKIE" }, { 524, "ENOTSUPP" }, { 525, "ETOOSMALL" }, { 526, "ESERVERFAULT" },
	{ 527, "EBADTYPE" }, { 528, "EJUKEBOX" }, { 529, "EIOCBQUEUED" },
	{ 530, "ERECALLCONFLICT" }, { 531, "ENOGRACE" },
	{ EWOULDBLOCK, "EWOULDBLOCK" }, { ENOTSUP, "ENOTSUP" }, { EDEADLOCK, "EDEADLOCK" },
	{}
};

/* NULL unless @result is an error that has a name. */
const char *errno_name(__s64 result)
{
	const char *name = is_errno(result) ? strerrorname_np(-result) : NULL;

	for (int i = 0; !name && more_names[i].name; i++)
		if (result == -more_names[i].number)
			name = more_names[i].name;

	return name;
}

/* The number of the errno called @name, or 0 if there is none. */
int errno_named(const char *name)
{
	for (int i = 0; more_names[i].name; i++)
		if (!strcasecmp(more_names[i].name, name))
			return more_names[i].number;

	for (int i = 1; i <= EHWPOISON; i++)
		if (errno_name(-i) && !strcasecmp(errno_name(-i), name))
			return i;

	return 0;
}

/* Programs that work get these all the time, as they search, wait and try things out. */
bool is_routine(__s64 result)
{
	static const char *const names[] = {
		"ENOENT", "ENOTTY", "ESPIPE", "ENODATA", "ECHILD", "EAGAIN", "EINTR", "EINPROGRESS",
		"ETIMEDOUT", "ENOSYS", "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
		"ERESTART_RESTARTBLOCK", "ETIME", "ECANCELED", NULL
	};
	const char *name = errno_name(result);

	for (int i = 0; name && names[i]; i++)
		if (!strcmp(names[i], name))
			return true;

	return false;
}

/* By these, programs ask whether a directory exists, and a file is a link, a socket or pollable. */
bool is_question(const char *syscall, __s64 result)
{
	return (result == -EINVAL && strstr(syscall, "readlink")) ||
	       (result == -EEXIST && strstr(syscall, "mkdir")) ||
	       (result == -ENOTSOCK && !strcmp(syscall, "getpeername")) ||
	       (result == -EPERM && !strcmp(syscall, "epoll_ctl"));
}
