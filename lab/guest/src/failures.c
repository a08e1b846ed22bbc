// SPDX-License-Identifier: GPL-2.0
/*
 * Ordinary failures of system calls.  lab/guest/bin/test-answers has their checks.
 *
 * Usage: failures [NAME]...
 *
 * Each runs in a process that has its name, and ends with the call that fails.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/futex.h>
#include <linux/keyctl.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE		65536
#define NOBODY		65534

#define need(call)							\
	({								\
		long result = (long)(call);				\
		if (result == -1)					\
			err(2, "%s: %s", __func__, #call);		\
		result;							\
	})

static void *map(int flags)
{
	return (void *)need(mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1,
				 0));
}

static int create(const char *name, int mode)
{
	return need(open(name, O_CREAT | O_RDWR, mode));
}

static void mount_tmpfs(const char *name)
{
	need(mkdir(name, 0777));
	need(mount("none", name, "tmpfs", 0, NULL));
}

static long bpf(int command, union bpf_attr attr)
{
	return syscall(SYS_bpf, command, &attr, sizeof(attr));
}

static long bind_to(int fd, const char *name)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);
	return bind(fd, (struct sockaddr *)&address, sizeof(address));
}

static int unix_socket(int type)
{
	return need(socket(AF_UNIX, type, 0));
}

/* File systems */

static long busy_umount(void)
{
	mount_tmpfs("a");
	create("a/file", 0600);
	return umount("a");
}

static long share_subdir(void)
{
	need(mkdir("a", 0777));
	return mount(NULL, "a", NULL, MS_SHARED, NULL);
}

static long link_across(void)
{
	mount_tmpfs("a");
	create("file", 0600);
	return link("file", "a/file");
}

static long rmdir_full(void)
{
	need(mkdir("a", 0777));
	create("a/file", 0600);
	return rmdir("a");
}

static long rename_below(void)
{
	need(mkdir("a", 0777));
	return rename("a", "a/b");
}

static long open_nofollow(void)
{
	need(symlink("/", "link"));
	return open("link", O_RDONLY | O_NOFOLLOW);
}

static long write_sealed(void)
{
	int fd = need(memfd_create("sealed", MFD_ALLOW_SEALING));

	need(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW));
	return write(fd, "", 1);
}

static long foreign_elf(void)
{
	Elf64_Ehdr header = { ELFMAG, .e_type = ET_EXEC, .e_machine = EM_S390 };
	int fd = create("program", 0700);

	need(write(fd, &header, sizeof(header)));
	close(fd);
	return execl("program", "program", NULL);
}

static long epoll_oneshot(void)
{
	struct epoll_event event = { EPOLLIN | EPOLLEXCLUSIVE | EPOLLONESHOT };

	return epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, unix_socket(SOCK_DGRAM), &event);
}

/* Namespaces and control groups */

static void enter_new_root(void)
{
	mount_tmpfs("root");
	need(chdir("root"));
	need(chroot("."));
}

static long pivot_same(void)
{
	enter_new_root();
	need(mkdir("new", 0777));
	return syscall(SYS_pivot_root, "new", "new");
}

static long pivot_subdir(void)
{
	enter_new_root();
	mount_tmpfs("a");
	need(mkdir("a/new", 0777));
	return syscall(SYS_pivot_root, "a/new", "a/new");
}

static long pivot_chroot(void)
{
	need(mkdir("jail", 0777));
	need(chdir("jail"));
	need(chroot("."));
	mount_tmpfs("new");
	return syscall(SYS_pivot_root, "new", "new");
}

static long clone_sighand(void)
{
	struct clone_args args = { .flags = CLONE_SIGHAND };

	return syscall(SYS_clone3, &args, sizeof(args));
}

static long setns_type(void)
{
	return setns(need(open("/proc/self/ns/mnt", O_RDONLY)), CLONE_NEWNET);
}

static long move_kthreadd(void)
{
	mkdir("/sys/fs/cgroup/failures", 0777);
	return write(need(open("/sys/fs/cgroup/failures/cgroup.procs", O_WRONLY)), "2", 1);
}

/* Networking */

static long second_bind(void)
{
	int fd = unix_socket(SOCK_STREAM);

	need(bind_to(fd, "first"));
	return bind_to(fd, "second");
}

static long listen_unbound(void)
{
	return listen(unix_socket(SOCK_STREAM), 1);
}

static long connect_deaf(void)
{
	struct sockaddr_un address = { AF_UNIX, "deaf" };

	need(bind_to(unix_socket(SOCK_STREAM), "deaf"));
	return connect(unix_socket(SOCK_STREAM), (struct sockaddr *)&address, sizeof(address));
}

static long huge_datagram(void)
{
	int fds[2], size = 4096;

	need(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
	need(setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)));
	return sendto(fds[0], map(MAP_PRIVATE), PAGE, 0, NULL, 0);
}

static long short_option(void)
{
	return setsockopt(unix_socket(SOCK_STREAM), SOL_SOCKET, SO_KEEPALIVE, "\1", 1);
}

/* Memory */

static long drop_locked(void)
{
	void *memory = map(MAP_PRIVATE);

	need(mlock(memory, PAGE));
	return madvise(memory, PAGE, MADV_DONTNEED);
}

static long map_readonly(void)
{
	int fd = need(open("file", O_CREAT | O_RDONLY, 0600));

	return (long)mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0);
}

static long map_over(void)
{
	return (long)mmap(map(MAP_PRIVATE), PAGE, PROT_READ,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

static long protect_shared(void)
{
	int fd = need(open("file", O_CREAT | O_RDONLY, 0600));

	return mprotect((void *)need(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0)), PAGE,
			PROT_WRITE);
}

static long free_shared(void)
{
	return madvise(map(MAP_SHARED), PAGE, MADV_FREE);
}

/* Scheduling and time */

static long deadline_pinned(void)
{
	struct {
		__u32 size, policy;
		__u64 flags;
		__u32 nice, priority;
		__u64 runtime, deadline, period;
	} attr = { sizeof(attr), 6, 0, 0, 0, 1000000, 100000000, 100000000 };
	unsigned long cpus = 1;

	need(syscall(SYS_sched_setaffinity, 0, sizeof(cpus), &cpus));
	return syscall(SYS_sched_setattr, 0, &attr, 0);
}

static long fifo_priority(void)
{
	return sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 0 });
}

static long raise_nice(void)
{
	need(setuid(NOBODY));
	return setpriority(PRIO_PROCESS, 0, -5);
}

static long whole_second(void)
{
	struct itimerspec time = { .it_value.tv_nsec = 1000000000 };

	return timerfd_settime(timerfd_create(CLOCK_MONOTONIC, 0), 0, &time, NULL);
}

static long odd_futex(void)
{
	return syscall(SYS_futex, (char *)map(MAP_PRIVATE) + 1, FUTEX_WAKE, 1);
}

/* Security */

static long no_new_privs(void)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 1, 0, 0);
}

static long others_exe(void)
{
	char name[64];

	need(setuid(NOBODY));
	return readlink("/proc/1/exe", name, sizeof(name));
}

static long raise_ambient(void)
{
	return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, 0, 0, 0);
}

static long raise_limit(void)
{
	need(setrlimit(RLIMIT_NOFILE, &(struct rlimit) { 64, 64 }));
	need(setuid(NOBODY));
	return syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &(struct rlimit) { 65, 65 }, NULL);
}

static long revoked_key(void)
{
	long key = need(syscall(SYS_add_key, "user", "key", "", 1, KEY_SPEC_THREAD_KEYRING));

	need(syscall(SYS_keyctl, KEYCTL_REVOKE, key));
	return syscall(SYS_keyctl, KEYCTL_UPDATE, key, "", 1);
}

/* BPF and perf */

static long odd_ring(void)
{
	return bpf(BPF_MAP_CREATE, (union bpf_attr) {
		.map_type = BPF_MAP_TYPE_RINGBUF, .max_entries = 3 * PAGE
	});
}

static long wide_key(void)
{
	return bpf(BPF_MAP_CREATE, (union bpf_attr) {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 8, .value_size = 8, .max_entries = 1
	});
}

static long plain_kprobe(void)
{
	struct bpf_insn insns[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	int program = need(bpf(BPF_PROG_LOAD, (union bpf_attr) {
		.prog_type = BPF_PROG_TYPE_KPROBE, .insn_cnt = 2, .insns = (long)insns,
		.license = (long)"GPL"
	}));

	return bpf(BPF_LINK_CREATE, (union bpf_attr) {
		.link_create = { .prog_fd = program, .attach_type = BPF_TRACE_KPROBE_MULTI }
	});
}

static long frozen_map(void)
{
	int key = 0, fd = need(bpf(BPF_MAP_CREATE, (union bpf_attr) {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 4, .max_entries = 1
	}));
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = fd;
	need(bpf(BPF_MAP_FREEZE, attr));
	attr.key = (long)&key;
	attr.value = (long)&key;
	return bpf(BPF_MAP_UPDATE_ELEM, attr);
}

static long high_rate(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr), .freq = 1, .sample_freq = 1 << 30,
	};

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

#define CASE(name)	{ #name, name }

static const struct failure {
	const char *name;
	long (*fail)(void);
} failures[] = {
	CASE(busy_umount), CASE(share_subdir), CASE(link_across), CASE(rmdir_full),
	CASE(rename_below), CASE(open_nofollow), CASE(write_sealed), CASE(foreign_elf),
	CASE(epoll_oneshot), CASE(pivot_same), CASE(pivot_subdir), CASE(pivot_chroot),
	CASE(clone_sighand), CASE(setns_type), CASE(move_kthreadd), CASE(second_bind),
	CASE(listen_unbound), CASE(connect_deaf), CASE(huge_datagram), CASE(short_option),
	CASE(drop_locked), CASE(map_readonly), CASE(map_over), CASE(protect_shared),
	CASE(free_shared), CASE(deadline_pinned), CASE(fifo_priority), CASE(raise_nice),
	CASE(whole_second), CASE(odd_futex), CASE(no_new_privs), CASE(others_exe),
	CASE(raise_ambient), CASE(raise_limit), CASE(revoked_key), CASE(odd_ring), CASE(wide_key),
	CASE(plain_kprobe), CASE(frozen_map), CASE(high_rate),
	{}
};

/* In an empty directory and a mount namespace of its own. */
static bool fails(const struct failure *failure)
{
	char directory[] = "/tmp/failure.XXXXXX";
	int status;

	if (need(fork()))
		return wait(&status) > 0 && !status;

	need(unshare(CLONE_NEWNS));
	need(chdir(mkdtemp(directory) ?: ""));
	prctl(PR_SET_NAME, failure->name);
	if (failure->fail() != -1)
		errx(2, "%s has succeeded", failure->name);
	_exit(0);
}

int main(int argc, char **argv)
{
	int ran = 0, failed = 0;

	for (const struct failure *failure = failures; failure->name; failure++) {
		bool wanted = argc == 1;

		for (int i = 1; i < argc; i++)
			wanted |= !strcmp(argv[i], failure->name);
		ran += wanted;
		failed += wanted && fails(failure);
	}

	if (argc > 1 && ran != argc - 1)
		errx(2, "no such failure: %s lists them", __FILE__);
	return failed != ran;
}
