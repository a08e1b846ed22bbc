// SPDX-License-Identifier: GPL-2.0
/*
 * Opening the kernel's own files.  A container seldom has tracefs, and may hide parts of sysfs,
 * so we mount both for ourselves.
 */
#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "capture/internal.h"

/* Return: the root of a mount that nobody else sees, or -1. */
static int mount_privately(const char *type)
{
	int fs = fsopen(type, FSOPEN_CLOEXEC), root = -1;

	if (fs < 0)
		return -1;
	if (!fsconfig(fs, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(fs, FSMOUNT_CLOEXEC, 0);

	close(fs);
	return root;
}

int open_in_tracefs(const char *path)
{
	static int root = -1;

	if (root < 0)
		root = mount_privately("tracefs");
	if (root < 0)
		die_errno("cannot mount tracefs, which needs root and CONFIG_FTRACE");

	return openat(root, path, O_RDONLY | O_CLOEXEC);
}

int open_in_sysfs(const char *path)
{
	static int root = -1;

	if (root < 0)
		root = mount_privately("sysfs");
	if (root < 0)
		root = open("/sys", O_PATH | O_CLOEXEC);

	return openat(root, path, O_RDONLY | O_CLOEXEC);
}
