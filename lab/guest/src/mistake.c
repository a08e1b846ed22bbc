// SPDX-License-Identifier: GPL-2.0
/*
 * Make an ordinary mistake in a system call, and fail as a real program would.
 */
#include <err.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An array's keys have four bytes. */
static long create_map(void)
{
	union bpf_attr attr = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 8, .value_size = 8, .max_entries = 1,
	};

	return syscall(SYS_bpf, BPF_MAP_CREATE, &attr, sizeof(attr));
}

static long mount_internal(void)
{
	return mount("none", "/mnt", "tmpfs", 1UL << 31, NULL);
}

static long open_event(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 1UL << 20);
}

/* The option is an int. */
static long set_option(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char on = 1;

	return setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

static long map_nothing(void)
{
	return (long)mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static const struct mistake {
	const char *name;
	long (*make)(void);
} mistakes[] = {
	{ "bpf", create_map },
	{ "mount", mount_internal },
	{ "perf_event_open", open_event },
	{ "setsockopt", set_option },
	{ "mmap", map_nothing },
	{}
};

int main(int argc, char **argv)
{
	const struct mistake *mistake = mistakes;
	long times = argc > 2 ? atol(argv[2]) : 1;

	while (argc > 1 && mistake->name && strcmp(mistake->name, argv[1]))
		mistake++;
	if (argc < 2 || !mistake->name)
		errx(2, "usage: mistake bpf|mount|perf_event_open|setsockopt|mmap [TIMES [NAME]]");
	if (argc > 3)
		prctl(PR_SET_NAME, argv[3]);

	while (times--)
		if (mistake->make() != -1)
			return 0;

	err(1, "%s", mistake->name);
}
