// SPDX-License-Identifier: GPL-2.0
/*
 * Print the guest instructions of one round of each LOAD, whose system calls all succeed.
 *
 * Usage: work [-w] LOAD...
 *
 * With -w it first waits for its input, so that a tracer sees no failure of its start.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "meter.h"

#define BATCH		10
#define REQUESTS	8
#define READ_WRITE	(PROT_READ | PROT_WRITE)

static char data[4096];

static long check(long result)
{
	if (result < 0)
		err(1, "a call of the load has failed");
	return result;
}

static void ask_for_parent(void)
{
	syscall(SYS_getppid);
}

static void open_and_close(void)
{
	close(check(open("/tmp", O_RDONLY)));
}

/* A small file's life, in /tmp. */
static void keep_file(void)
{
	int fd = check(open("/tmp/work.new", O_RDWR | O_CREAT | O_TRUNC, 0600));
	struct stat status;

	for (int i = 0; i < 4; i++)
		check(write(fd, data, sizeof(data)));
	check(pread(fd, data, sizeof(data), 0));
	close(fd);
	check(rename("/tmp/work.new", "/tmp/work.old"));
	check(stat("/tmp/work.old", &status));
	check(unlink("/tmp/work.old"));
}

/* A connection, with four requests and their answers. */
static void converse(void)
{
	static struct sockaddr_in address = { .sin_family = AF_INET };
	static int listener;
	int client = check(socket(AF_INET, SOCK_STREAM, 0)), server;

	if (!listener) {
		address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		listener = check(socket(AF_INET, SOCK_STREAM, 0));
		check(bind(listener, &address, sizeof(address)));
		check(getsockname(listener, &address, &(socklen_t) { sizeof(address) }));
		check(listen(listener, 1));
	}

	check(connect(client, &address, sizeof(address)));
	server = check(accept(listener, NULL, NULL));
	for (int i = 0; i < 4; i++) {
		check(write(client, data, 200));
		check(read(server, data, sizeof(data)));
		check(write(server, data, 1000));
		check(read(client, data, sizeof(data)));
	}

	close(server);
	close(client);
}

/* Reads of a file that is in the page cache. */
static void submit_reads(void)
{
	static struct io_uring_params layout = { .flags = IORING_SETUP_NO_SQARRAY };
	static struct io_uring_sqe *requests;
	static char *rings;
	static int ring;

	if (!ring) {
		int file = check(open("/proc/self/exe", O_RDONLY));

		ring = check(syscall(SYS_io_uring_setup, REQUESTS, &layout));
		rings = mmap(NULL, 4096, READ_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
		requests = mmap(NULL, 4096, READ_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
		for (int i = 0; i < REQUESTS; i++)
			requests[i] = (struct io_uring_sqe) {
				.opcode = IORING_OP_READ, .fd = file, .addr = (long)data,
				.len = sizeof(data)
			};
	}

	*(__u32 *)(rings + layout.sq_off.tail) += REQUESTS;
	check(syscall(SYS_io_uring_enter, ring, REQUESTS, REQUESTS, IORING_ENTER_GETEVENTS, NULL,
		      0));
	check(((struct io_uring_cqe *)(rings + layout.cq_off.cqes))->res);
	*(__u32 *)(rings + layout.cq_off.head) += REQUESTS;
}

static const struct load {
	const char *name;
	void (*round)(void);
} loads[] = {
	{ "getppid", ask_for_parent }, { "open", open_and_close }, { "ext4", keep_file },
	{ "tcp", converse }, { "io_uring", submit_reads }, {}
};

int main(int argc, char **argv)
{
	int waits = argc > 1 && !strcmp(argv[1], "-w");
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	sched_setaffinity(0, sizeof(first), &first);

	if (waits)
		getchar();

	for (int i = 1 + waits; i < argc; i++) {
		const struct load *load = loads;

		while (load->name && strcmp(load->name, argv[i]))
			load++;
		if (!load->name)
			errx(2, "usage: work [-w] getppid|open|ext4|tcp|io_uring...");

		printf("%ld%c", (long)least_cost(instructions, load->round, BATCH),
		       i + 1 < argc ? ' ' : '\n');
	}

	return 0;
}
