// SPDX-License-Identifier: GPL-2.0
/*
 * Make an ordinary mistake in a system call, and fail as a real program would.
 */
#include <err.h>
#include <linux/bpf.h>
#include <linux/landlock.h>
#include <linux/perf_event.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* An array map's keys must have four bytes. */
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

/* SO_KEEPALIVE takes an int, so one byte is too short. */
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

/* put_user() faults, and the kernel's handler makes that an errno. */
static long bad_pointer(void)
{
	return syscall(SYS_getresuid, NULL, NULL, NULL);
}

/* The last descriptor is bad, so the kernel drops 249 files between the check and its return. */
static long pass_files(void)
{
	char control[CMSG_SPACE(250 * sizeof(int))] = {};
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	int fds[2];

	*header = (struct cmsghdr) { CMSG_LEN(250 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	((int *)CMSG_DATA(header))[249] = -1;
	socketpair(AF_UNIX, SOCK_DGRAM, 0, fds);
	return sendmsg(fds[0], &message, 0);
}

/* Inside the kernel, this fails with an errno that the C library does not know. */
static long sleep_briefly(void)
{
	signal(SIGALRM, (void (*)(int))getpid);
	ualarm(200000, 0);
	return syscall(SYS_nanosleep, &(struct timespec) { 100 }, NULL);
}

/* The error comes from a security module, Landlock. */
static long make_directory(void)
{
	struct landlock_ruleset_attr attr = { .handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_DIR };

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	syscall(SYS_landlock_restrict_self,
		syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0), 0);
	return mkdir("/tmp/refused", 0700);
}

/* The errno waits in a scratch register while put_user() writes the offset back. */
static long send_from_nothing(void)
{
	return sendfile(1, -1, &(off_t) { 0 }, 1);
}

static long send_to_nobody(void)
{
	int ends[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	close(ends[1]);
	return send(ends[0], "", 1, MSG_NOSIGNAL);
}

/* The kernel's check of RLIMIT_FSIZE fails only with -EFBIG, which its callers' code can assume. */
static long write_too_far(void)
{
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit) { 1 << 20, 1 << 20 });
	return pwrite(memfd_create("file", 0), "", 1, 1 << 21);
}

/* pause() always fails, so no condition in the kernel chooses its errno. */
static long pause_briefly(void)
{
	signal(SIGALRM, (void (*)(int))getpid);
	ualarm(200000, 0);
	return pause();
}

static long watch_twice(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create(1), fd = socket(AF_UNIX, SOCK_STREAM, 0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

static long kill_init(void)
{
	return setuid(1) ?: kill(1, SIGWINCH);
}

static long unknown_tcp_option(void)
{
	return setsockopt(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, 999, &(int) { 1 },
			  sizeof(int));
}

static int do_nothing(void *unused)
{
	return 0;
}

/* A thread comes and goes before the mistake. */
static long short_thread(void)
{
	static long double stack[256];
	int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK;

	clone(do_nothing, stack + 256, flags, NULL);
	return getpgid(-1);
}

static long no_such_call(void)
{
	return syscall(999);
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
	{ "getresuid", bad_pointer },
	{ "sendmsg", pass_files },
	{ "nanosleep", sleep_briefly },
	{ "mkdir", make_directory },
	{ "sendfile", send_from_nothing },
	{ "send", send_to_nobody },
	{ "pwrite", write_too_far },
	{ "pause", pause_briefly },
	{ "epoll_ctl", watch_twice },
	{ "kill", kill_init },
	{ "tcp", unknown_tcp_option },
	{ "thread", short_thread },
	{ "nothing", no_such_call },
	{}
};

static const struct mistake *mistake_named(const char *name)
{
	for (const struct mistake *mistake = mistakes; mistake->name; mistake++)
		if (!strcmp(mistake->name, name))
			return mistake;

	errx(2, "usage: mistake CALL [TIMES [NAME]], with a CALL such as mmap, or stdin");
}

int main(int argc, char **argv)
{
	long times = argc > 2 ? atol(argv[2]) : 1;
	const struct mistake *mistake;
	char name[32];

	/* Each line names one. */
	if (argc > 1 && !strcmp(argv[1], "stdin")) {
		while (scanf("%31s", name) == 1)
			mistake_named(name)->make();
		return 0;
	}

	mistake = mistake_named(argc > 1 ? argv[1] : "");
	if (argc > 3)
		prctl(PR_SET_NAME, argv[3]);

	while (times--)
		if (mistake->make() != -1)
			return 0;

	err(1, "%s", mistake->name);
}
