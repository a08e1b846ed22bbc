// SPDX-License-Identifier: GPL-2.0
/*
 * Loads under which a tracer may lose failures.  Each fails a known number of system calls.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_THREADS	2000
#define STACK_SIZE	(128 << 10)

static int gate[2], never[2], arrived[2];
static pthread_t threads[MAX_THREADS];

static void close_nothing(void)
{
	close(999);
}

static void call_nothing(void)
{
	syscall(999);
}

/* The descriptor has no device yet.  Opening it loads the module. */
static void persist_nothing(void)
{
	ioctl(open("/dev/net/tun", O_RDWR), TUNSETPERSIST, 1);
}

static void *sleep_then(void *action)
{
	char byte = 0;

	if (write(arrived[1], &byte, 1) != 1 || read(gate[0], &byte, 1) != 1)
		err(2, "pipe");

	((void (*)(void))action)();
	return NULL;
}

static void sleep_again(void)
{
	char byte = 0;

	if (write(arrived[1], &byte, 1) != 1 || read(never[0], &byte, 1) != 1)
		err(2, "pipe");
}

/* Wait until @nr threads have gone to sleep in read(). */
static void wait_for_sleep(long nr)
{
	static char bytes[MAX_THREADS];

	while (nr > 0)
		nr -= read(arrived[0], bytes, nr);
	usleep(20000);
}

static void start_threads(long nr, void (*action)(void))
{
	char *stacks = calloc(nr, STACK_SIZE);
	pthread_attr_t attr;

	if (!stacks || nr > MAX_THREADS || pipe(gate) || pipe(never) || pipe(arrived))
		errx(2, "cannot prepare for %ld threads", nr);

	pthread_attr_init(&attr);
	for (long i = 0; i < nr; i++) {
		pthread_attr_setstack(&attr, stacks + i * STACK_SIZE, STACK_SIZE);
		if (pthread_create(&threads[i], &attr, sleep_then, action))
			errx(2, "cannot start thread %ld", i);
	}

	wait_for_sleep(nr);
}

static void wake_threads(long nr)
{
	static const char bytes[MAX_THREADS];

	if (write(gate[1], bytes, nr) != nr)
		err(2, "pipe");
}

/* @nr threads wake from read() at once, and each does @action. */
static void wakers(long nr, void (*action)(void))
{
	start_threads(nr, action);
	wake_threads(nr);
	for (long i = 0; i < nr; i++)
		pthread_join(threads[i], NULL);
}

/*
 * Fail once while @nr threads are asleep in calls that they began after a line of input.
 * Starting and ending threads is slow under a tracer, so it can come after "ready" and go first.
 */
static void sleepers(long nr)
{
	start_threads(nr, sleep_again);
	puts("ready");
	fflush(stdout);
	getchar();

	wake_threads(nr);
	wait_for_sleep(nr);
	close_nothing();
	getchar();
}

int main(int argc, char **argv)
{
	long nr = argc == 3 ? atol(argv[2]) : 0;

	if (nr <= 0)
		errx(2, "usage: loads wakers|unknown|sleepers|tun|repeats NUMBER");

	if (!strcmp(argv[1], "wakers"))
		wakers(nr, close_nothing);
	else if (!strcmp(argv[1], "unknown"))
		wakers(nr, call_nothing);
	else if (!strcmp(argv[1], "sleepers"))
		sleepers(nr);
	else if (!strcmp(argv[1], "tun"))
		persist_nothing();
	else
		while (nr--)
			close_nothing();

	return 0;
}
