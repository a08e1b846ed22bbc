// SPDX-License-Identifier: GPL-2.0
/*
 * The kprobes and breakpoints on forks.  Each belongs to a file descriptor, so none can outlive
 * the tool.
 *
 * The caller's thread attaches them.  It fills in a fork before that, and the drain reads it only
 * after a hit, so they need no lock.
 */
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#ifdef __x86_64__
#define BREAKPOINT_SIZE	sizeof(long)
#else
#define BREAKPOINT_SIZE	HW_BREAKPOINT_LEN_4
#endif

/* Messages have indices in the table, so a fork stays in it. */
#define MAX_FORKS	16384

/* A kprobe has one of @links, and a breakpoint has one for each CPU that is online. */
static struct watched_fork {
	struct insn insn;
	__u32 object;
	int offset;
	bool breakpoint, wanted, refused;
	struct bpf_link **links;
	int nr_links;
} *forks[MAX_FORKS];

static int nr_forks;

/* Return: the fork's place in the table, or NULL if it cannot be watched. */
static struct watched_fork **fork_for(const struct fork_site *site)
{
	struct watched_fork fork = { .object = site->object, .breakpoint = site->breakpoint };

	for (int i = 0; i < nr_forks; i++)
		if (forks[i]->insn.addr == site->addr && forks[i]->object == site->object)
			return &forks[i];

	if (nr_forks == MAX_FORKS ||
	    !decode(arch_with(NATIVE_ARCH), &fork.insn, site->addr, site->code, site->size))
		return NULL;

	fork.offset = tested_offset(&fork.insn, site->code);
	fork.refused = fork.offset < 0;
	forks[nr_forks] = memcpy(must(malloc(sizeof(fork))), &fork, sizeof(fork));
	return &forks[nr_forks++];
}

static bool add_link(struct watched_fork *fork, struct bpf_link *link)
{
	if (link) {
		fork->links = grow(fork->links, fork->nr_links, sizeof(link));
		fork->links[fork->nr_links++] = link;
	}

	return link;
}

static void detach_fork(struct watched_fork *fork)
{
	while (fork->nr_links)
		bpf_link__destroy(fork->links[--fork->nr_links]);
}

static bool attach_kprobe(struct watched_fork *fork, __u64 cookie)
{
	LIBBPF_OPTS(bpf_kprobe_opts, options, .offset = fork->insn.addr, .bpf_cookie = cookie,
		    .attach_mode = PROBE_ATTACH_MODE_LINK);

	return add_link(fork, bpf_program__attach_kprobe_opts(skel->progs.on_fork, NULL, &options));
}

static bool attach_breakpoint(struct watched_fork *fork, __u64 cookie)
{
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.type		= PERF_TYPE_BREAKPOINT,
		.bp_type	= HW_BREAKPOINT_X,
		.bp_addr	= fork->insn.addr,
		.bp_len		= BREAKPOINT_SIZE,
		.sample_period	= 1,
	};

	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = cookie);

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 && errno == ENODEV)
			continue;
		if (fd < 0)
			return false;
		if (!add_link(fork, bpf_program__attach_perf_event_opts(skel->progs.on_breakpoint,
									fd, &options))) {
			close(fd);
			return false;
		}
	}

	return true;
}

/* The kernel refuses some places, such as the code that kprobes themselves run. */
static void attach_fork(int index)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct watched_fork *fork = forks[index];
	union fork_cookie cookie = { .all = 0 };

	cookie.index = index;
	cookie.offset = fork->offset;
	if (!(fork->breakpoint ? attach_breakpoint : attach_kprobe)(fork, cookie.all)) {
		/* A debugger may have the CPU's breakpoints only for a while. */
		fork->refused = errno != ENOSPC;
		detach_fork(fork);
	}
	libbpf_set_print(print);
}

static bool can_attach(void)
{
	static int error = -1;

	if (error < 0) {
		error = access("/sys/bus/event_source/devices/kprobe/type", R_OK) ? errno : 0;
		if (error)
			warnx("cannot settle answers, as perf has no kprobes: %s",
			      "mount /sys, or boot a kernel that has CONFIG_KPROBE_EVENTS");
	}

	return !error;
}

static bool must_change(const struct watched_fork *fork)
{
	return !fork->refused && fork->wanted != !!fork->nr_links;
}

static void change_forks(void)
{
	__u32 nr = 0;

	__atomic_add_fetch(&skel->bss->fork_changes, 1, __ATOMIC_SEQ_CST);

	/* A CPU may have come since a breakpoint was set. */
	for (int i = 0; i < nr_forks; i++)
		if (!forks[i]->wanted || forks[i]->breakpoint)
			detach_fork(forks[i]);

	for (int i = 0; i < nr_forks; i++) {
		if (must_change(forks[i]))
			attach_fork(i);
		if (forks[i]->breakpoint && forks[i]->nr_links)
			skel->bss->breakpoints[nr++] = i;
	}

	skel->bss->nr_breakpoints = nr;
	__atomic_add_fetch(&skel->bss->fork_changes, 1, __ATOMIC_SEQ_CST);
}

int capture_watch(const struct fork_site *sites, int nr)
{
	bool changes = false;
	int attached = 0;

	for (int i = 0; i < nr_forks; i++)
		forks[i]->wanted = false;
	for (int i = 0; i < nr && can_attach(); i++)
		if (fork_for(&sites[i]))
			(*fork_for(&sites[i]))->wanted = true;
	for (int i = 0; i < nr_forks; i++)
		changes |= must_change(forks[i]);

	if (changes)
		change_forks();
	for (int i = 0; i < nr_forks; i++)
		attached += !!forks[i]->nr_links;

	return attached;
}

/* The hit for @raw, with real addresses.  Another module may have come in place of the fork's. */
struct hit hit_of_fork(const struct raw_hit *raw, bool unsure)
{
	const struct watched_fork *fork = forks[raw->function];
	const struct ksym *ksym = ksym_at(fork->insn.addr);
	struct hit hit = { .function = fork->insn.addr, .entry = FORK_TAKEN, .kind = HIT_FORK };

	if (unsure || !ksym || ksym->object->number != fork->object)
		hit.entry = FORK_UNSURE;
	else if (raw->entry)
		hit.entry = FORK_ARMED;
	else if (fork->insn.condition.flags)
		hit.entry = is_taken(&fork->insn, raw->value) ? FORK_TAKEN : FORK_NOT_TAKEN;
	else
		hit.value = raw->value;

	return hit;
}
