// SPDX-License-Identifier: GPL-2.0
/*
 * Telling the user what keeps the tool from tracing, and what to do about that.
 */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/internal.h"

/* The inode of the first user namespace. */
#define PROC_USER_INIT_INO	0xeffffffd

/* With a lockdown for integrity, which is what Secure Boot turns on, all probes still work. */
void check_lockdown(void)
{
	int fd = open_in_securityfs("lockdown");
	char levels[64] = "";

	if (fd >= 0 && read(fd, levels, sizeof(levels) - 1) > 0 &&
	    strstr(levels, "[confidentiality]"))
		die("the kernel's lockdown for confidentiality forbids tracing: %s",
		    "boot with lockdown=integrity, or turn Secure Boot off if that has set it");
	close(fd);
}

static bool in_user_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/user", &status) && status.st_ino != PROC_USER_INIT_INO;
}

/* The attempt to do @what has left an errno.  It takes the kernel's CONFIG_@option. */
void die_without(const char *what, const char *option)
{
	if (errno != EPERM && errno != EACCES)
		die("cannot %s (%s): boot a kernel that has CONFIG_%s", what, strerror(errno),
		    option);
	if (in_user_namespace())
		die("no permission to trace the kernel from a user namespace, as in a rootless %s",
		    "container: run as root on the host, with -p for the process");
	if (geteuid())
		die("no permission to trace the kernel: run as root");

	die("root has no permission to %s, as in a container without CAP_SYS_ADMIN: %s", what,
	    "start that with --privileged, or run on the host, with -p for the process");
}
