// SPDX-License-Identifier: GPL-2.0
/*
 * Finding what is to be traced, beside the processes that the user has named: their descendants,
 * or the tasks of a cgroup.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define CGROUPS		"/sys/fs/cgroup"

static char cgroup_path[PATH_MAX];
static int cgroup_fd = -1;

/* Return: 0 if the process has gone. */
static pid_t parent_of(pid_t pid)
{
	char path[32], text[256] = "", *end;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;

	/* PID (NAME) STATE PARENT */
	end = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	close(fd);
	return end && strlen(end) > 4 ? atoi(end + 4) : 0;
}

/*
 * Mark the descendants of the processes that are followed, and add them to the @nr @pids.  The
 * programs do that for each later fork.  Return: how many there are then.
 */
int mark_descendants(pid_t **pids, int nr)
{
	for (int before = -1; nr != before;) {
		DIR *processes = opendir("/proc");
		struct dirent *entry;

		if (!processes)
			die_errno("cannot look for children in /proc");

		for (before = nr; (entry = readdir(processes));) {
			pid_t pid = atoi(entry->d_name);
			bool known = !pid || pid == getpid() ||
				     skel->bss->marks[parent_of(pid)] != MARK_FOLLOW;

			for (int i = 0; i < nr && !known; i++)
				known = (*pids)[i] == pid;
			if (known)
				continue;

			mark_process(pid, MARK_FOLLOW);
			*pids = must(reallocarray(*pids, nr + 1, sizeof(pid)));
			(*pids)[nr++] = pid;
		}

		closedir(processes);
	}

	return nr;
}

static bool try_cgroup(const char *prefix, const char *name)
{
	struct statfs system;
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s%s", prefix, name) >= PATH_MAX ||
	    !realpath(path, cgroup_path) || statfs(cgroup_path, &system) ||
	    system.f_type != CGROUP2_SUPER_MAGIC)
		return false;

	cgroup_fd = open(cgroup_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return cgroup_fd >= 0;
}

/* Return: a file descriptor that is readable when cgroup_has_gone() should be asked. */
int open_cgroup(const char *name)
{
	int events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

	if (!try_cgroup("", name) && !try_cgroup(CGROUPS "/", name) &&
	    !try_cgroup(CGROUPS "/system.slice/", name))
		die("'%s' is no cgroup of version 2: give its directory, %s", name,
		    "the path that /proc/PID/cgroup has after 0::, or a systemd service");

	inotify_add_watch(events, strndupa(cgroup_path, strrchr(cgroup_path, '/') - cgroup_path),
			  IN_DELETE);
	return events;
}

/* Return: its directory, or -1 if the user has chosen none. */
int chosen_cgroup(void)
{
	return cgroup_fd;
}

__u64 id_of_cgroup(void)
{
	struct stat status;

	return fstat(cgroup_fd, &status) ? 0 : status.st_ino;
}

void choose_cgroup(void)
{
	if (bpf_map_update_elem(bpf_map__fd(skel->maps.cgroup), &(__u32) { 0 }, &cgroup_fd,
				BPF_ANY))
		die_errno("cannot trace the cgroup %s", cgroup_path);
}

/* A service that restarts gets another cgroup, though by the same name. */
bool cgroup_has_gone(int events)
{
	char bytes[4096];

	while (read(events, bytes, sizeof(bytes)) > 0)
		;

	if (!faccessat(cgroup_fd, "cgroup.procs", F_OK, 0))
		return false;

	warnx("the cgroup has been removed");
	return true;
}
