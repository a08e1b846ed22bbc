// SPDX-License-Identifier: GPL-2.0
/*
 * Be refused in a way that no system call's result shows, and fail as a real program would.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/rtnetlink.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Submit @request so many @times to a ring for two completions.  Return: the first one's errno. */
static int submit_often(struct io_uring_sqe request, int times)
{
	struct io_uring_params params = {};
	int ring = syscall(SYS_io_uring_setup, 1, &params);
	struct io_uring_sqe *requests;
	char *queues;

	queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	requests = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	if (queues == MAP_FAILED || requests == MAP_FAILED)
		err(2, "cannot set io_uring up");

	*requests = request;
	while (times--) {
		++*(unsigned int *)(queues + params.sq_off.tail);
		syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
	}

	return -((struct io_uring_cqe *)(queues + params.cq_off.cqes))->res;
}

static int submit(struct io_uring_sqe request)
{
	return submit_often(request, 1);
}

/* A read fails at once.  A worker might not get to a request before the program ends. */
static int overflow_ring(void)
{
	return submit_often((struct io_uring_sqe) { .opcode = IORING_OP_READ, .fd = 99 }, 3);
}

static int unknown_operation(void)
{
	return submit((struct io_uring_sqe) { .opcode = 250 });
}

static int write_in_worker(void)
{
	return submit((struct io_uring_sqe) {
		.opcode = IORING_OP_WRITE, .flags = IOSQE_ASYNC, .fd = open("/dev/full", O_WRONLY),
		.addr = (long)"x", .len = 1
	});
}

static int open_below_file(void)
{
	return submit((struct io_uring_sqe) {
		.opcode = IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = (long)"/dev/null/x"
	});
}

/* A strict dump takes no prefix length.  Its error comes in the message that ends it. */
static int dump_addresses(void)
{
	struct {
		struct nlmsghdr header;
		union {
			struct ifaddrmsg address;
			int error;
		};
	} message = {
		{ sizeof(message), RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP },
		{ { .ifa_family = AF_INET, .ifa_prefixlen = 8 } }
	};
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);

	setsockopt(fd, SOL_NETLINK, NETLINK_GET_STRICT_CHK, &(int) { 1 }, sizeof(int));
	send(fd, &message, sizeof(message), 0);
	recv(fd, &message, sizeof(message), 0);
	return -message.error;
}

static void install_filter(unsigned int action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mkdirat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		    &(struct sock_fprog) { 4, filter }))
		err(2, "cannot install a filter");
}

static int make_directory(void)
{
	return mkdirat(AT_FDCWD, "/tmp/denied", 0700) ? errno : 0;
}

static int filtered(unsigned int action)
{
	install_filter(action);
	return make_directory();
}

static atomic_int stage;

static void *filter_others(void *unused)
{
	while (stage != 1)
		sched_yield();

	install_filter(SECCOMP_RET_ERRNO | EPERM);
	stage = 2;
	return NULL;
}

/* This thread makes no call between its last one without a filter and the refused one. */
static int refused_by_sibling(void)
{
	pthread_t sibling;

	if (pthread_create(&sibling, NULL, filter_others, NULL))
		errx(2, "cannot start a thread");

	getppid();
	stage = 1;
	while (stage != 2)
		;

	return make_directory();
}

static int refused_call(void)
{
	return filtered(SECCOMP_RET_ERRNO | EPERM);
}

static int forbidden_call(void)
{
	return filtered(SECCOMP_RET_KILL_PROCESS);
}

static int read_at(const char *place)
{
	return __atomic_load_n(place, __ATOMIC_RELAXED);
}

static int read_past_file(void)
{
	int fd = open("/tmp/empty", O_RDWR | O_CREAT | O_TRUNC, 0600);

	return read_at(mmap((void *)0x10000000, 1, PROT_READ, MAP_SHARED, fd, 0));
}

static int read_nothing(void)
{
	return read_at((char *)0x1234);
}

static int read_garbage(void)
{
	return read_at((char *)0x6b6b6b6b6b6b6b6b);
}

static int write_constant(void)
{
	char *page = mmap((void *)0x10000000, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	__atomic_store_n(page, 1, __ATOMIC_RELAXED);
	return 0;
}

static const struct {
	const char *name;
	int (*take)(void);
} detours[] = {
	{ "operation", unknown_operation },
	{ "worker", write_in_worker },
	{ "open", open_below_file },
	{ "overflow", overflow_ring },
	{ "dump", dump_addresses },
	{ "refused", refused_call },
	{ "sibling", refused_by_sibling },
	{ "forbidden", forbidden_call },
	{ "past-file", read_past_file },
	{ "unmapped", read_nothing },
	{ "garbage", read_garbage },
	{ "read-only", write_constant },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(detours) / sizeof(*detours); i++) {
		if (strcmp(argv[1], detours[i].name))
			continue;

		errno = detours[i].take();
		if (errno)
			err(1, "%s", argv[1]);
		return 0;
	}

	errx(2, "usage: detours NAME, such as worker");
}
