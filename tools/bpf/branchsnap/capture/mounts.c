// SPDX-License-Identifier: GPL-2.0
/*
 * Opening the kernel's own files.  A container seldom has tracefs, and may hide parts of sysfs,
 * so we mount them for ourselves.
 */
#include <fcntl.h>
#include <limits.h>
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
		die_without("mount tracefs", "FTRACE");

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

int open_in_securityfs(const char *path)
{
	int root = mount_privately("securityfs"), fd = openat(root, path, O_RDONLY | O_CLOEXEC);

	close(root);
	return fd;
}

/* @name is SYSTEM/EVENT.  Return: what perf knows it by, or 0 if there is none. */
int tracepoint_id(const char *name)
{
	char path[PATH_MAX], id[16] = "";
	int fd;

	snprintf(path, sizeof(path), "events/%s/id", name);
	fd = open_in_tracefs(path);
	return fd >= 0 && read(fd, id, sizeof(id) - 1) > 0 && !close(fd) ? atoi(id) : 0;
}
