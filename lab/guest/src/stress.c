// SPDX-License-Identifier: GPL-2.0
/*
 * Everything that uses the branch recorder, at once.
 *
 * Usage: stress SEED SECONDS [OPENS SNAPSHOTS]
 *
 * With OPENS and SNAPSHOTS, the run ends as soon as it has made that many, and
 * fails if the time is up first.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "branch_probes.h"
#include "stress.h"
#include "stress.skel.h"

#define TRIGGER		1
#define MAX_LINKS	32
#define SNAPSHOTS_PER_OPEN	10
/* How much kernel memory may grow without being a leak, as the kernel's caches keep some. */
#define SLACK_KB	2048
#define WARM_UP_SECONDS	5

struct totals *totals;
enum work our_work;

static struct stress *skel;
static int nr_cpus;

int pick(int choices)
{
	return random() % choices;
}

/*
 * Wait until the other processes have opened about @opens events.  Pacing by opens
 * instead of by time keeps the mix of operations the same on a slow kernel.
 */
void rest(int opens)
{
	long until = totals->opens + pick(2 * opens);

	while (running() && totals->opens < until)
		usleep(100000);
}

/*
 * In Linux 7.3, a task that asks for a CPU just as it goes down is left outside
 * its affinity mask, and its next migrate_enable() warns or deadlocks.
 */
void migrate(void)
{
	if (!pthread_rwlock_tryrdlock(&totals->unplug)) {
		pin_to_cpu(pick(nr_cpus));
		pthread_rwlock_unlock(&totals->unplug);
	}
}

static void pmis(void)
{
	take_pmis(bpf_program__fd(skel->progs.overflow));
}

static void triggers(void)
{
	struct event event;

	if (event_open(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL)))
		errx(1, "cannot start the recorder");

	/* Those so far were taken without it. */
	check_snapshots();
	asks_for_all = true;

	while (running()) {
		call_target(pick(16) ? BRANCHES_IN_TASK : BRANCHES_IN_SOFTIRQ + pick(2));
		hit_tracepoint();
		getpgid(1);
		check_snapshots();
		if (!pick(500))
			migrate();

		/* Do not let snapshots take the CPU time that opening events needs. */
		if (skel->bss->snapshots > SNAPSHOTS_PER_OPEN * totals->opens)
			usleep(50000);
	}
}

static void attach_and_detach(void)
{
	struct bpf_program *programs[MAX_LINKS], *program;
	struct bpf_link *links[MAX_LINKS];
	int nr = 0;

	bpf_object__for_each_program(program, skel->obj) {
		if (program != skel->progs.overflow) {
			programs[nr] = program;
			links[nr++] = bpf_program__attach(program);
		}
	}

	while (running()) {
		int i = pick(nr);

		bpf_link__destroy(links[i]);
		usleep(50000);
		links[i] = bpf_program__attach(programs[i]);
		if (!links[i])
			err(1, "cannot attach %s", bpf_program__name(programs[i]));
		count(totals->attaches, 1);
		rest(100);
	}
}

/*
 * Put kprobes on the recorder's own code.  The kernel refuses the probes that it cannot
 * survive, with one exception: in Linux 7.3, an NMI corrupts a kretprobe's objpool if it
 * interrupts a use of that pool.  So only functions outside PMIs get kretprobes.
 */
static void probe_ourselves(void)
{
	static const char * const outside_pmis[] = {
		"perf_branch_update", "perf_branch_cancel_hold", "perf_branch_sched_in",
		"__perf_branch_count", "bpf_branch_release", "x86_pmu_update_lbr", "bhrb_update",
		"perf_branch_reprogram", "intel_lbr_blank", "amd_lbr_blank", "bpf_branch_pass_hold",
		"brbe_reserve", "brbe_pmu",
	};
	static const char * const anywhere[] = {
		"perf_branch_pad", "perf_branch_skip", "perf_branch_resume",
		"perf_branch_search_on", "perf_branch_snapshot",
		"perf_branch_begin_search", "perf_branch_sample",
		"perf_branch_copy_history", "trace_return_hook_at", "perf_branch_snapshot_held",
		"__perf_branch_release", "x86_branch_add", "bhrb_decode", "power_pmu_needs_pmi",
		"perf_branch_read_piece", "brbe_read", "select_brbe_bank", "brbe_recorder_start",
		"search_exception_tables", "__perf_branch_forget",
	};
	struct event event;

	while (running()) {
		struct perf_event_attr attr = pick(2) ?
			kprobe_attr(pick_from(outside_pmis), pick(2), BR_ALL) :
			kprobe_attr(pick_from(anywhere), false, BR_ALL);

		if (!event_open_cpu(&event, attr))
			count(totals->own_probes, 1);
		usleep(100000);
		event_close(&event);
		rest(400);
	}
}

static void fork_and_exec(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS, 1, BR_ALL);
	struct event event;

	attr.inherit = 1;
	if (event_open(&event, attr))
		errx(1, "cannot open an inherited event");

	while (running()) {
		if (!fork()) {
			migrate();
			execlp("true", "true", NULL);
			_exit(1);
		}
		wait(NULL);
		count(totals->forks, 1);
		rest(100);
	}
}

static void set_online(int cpu, const char *state)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	fd = open(path, O_WRONLY);
	if (write(fd, state, 1) != 1)
		err(1, "cannot write %s to %s", state, path);
	close(fd);
}

static void hotplug(void)
{
	while (running()) {
		int cpu = 1 + pick(nr_cpus - 1);

		pthread_rwlock_wrlock(&totals->unplug);
		set_online(cpu, "0");
		pthread_rwlock_unlock(&totals->unplug);
		usleep(100000);
		set_online(cpu, "1");
		count(totals->hotplugs, 1);
		sleep(3);
		rest(1000);
	}
}

/* Switch the standby for oopses on and off.  POWER10 refuses it. */
static void toggle_standby(void)
{
	int fd = open("/proc/sys/kernel/oops_branches", O_WRONLY);

	while (running()) {
		if (pwrite(fd, "1", 1, 0) != 1 && machine.kernel)
			err(1, "cannot turn oops_branches on");
		sleep(2);
		rest(500);
		if (pwrite(fd, "0", 1, 0) != 1)
			err(1, "cannot turn oops_branches off");
		rest(100);
	}
}

static const struct {
	void (*run)(void);
	enum work work;
} loads[] = {
	{ churn_counters, SPINS }, { churn_counters, STORES },
	{ churn_counters, SPINS }, { churn_counters, STORES },
	{ churn_probes, SPINS }, { churn_probes, STORES },
	{ keep_hooks_on }, { triggers }, { triggers }, { pmis, SPINS },
	{ attach_and_detach }, { probe_ourselves }, { fork_and_exec }, { hotplug },
	{ sample_call_stacks }, { log_branches }, { toggle_standby },
};

static long kernel_memory_kb(void)
{
	FILE *file = popen("kernel-memory", "r");
	long kb;

	if (!file || fscanf(file, "%ld", &kb) != 1 || pclose(file))
		errx(1, "kernel-memory has failed");
	return kb;
}

/* After the load, each CPU's recorder must be off, and a hold must work once it is on again. */
static void check_afterwards(void)
{
	struct branch_probes *plain = load_probes(0), *held = load_probes(TRIGGER);
	struct event event;
	struct stack stack;

	if (!plain || !held || !attach_probe(plain, "fentry") || !attach_probe(held, "fexit"))
		errx(1, "cannot attach the probes");

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		pin_to_cpu(cpu);
		if (fire(plain, ON_ENTRY, &stack) != -ENOENT)
			errx(1, "the recorder of CPU %d is still on", cpu);

		event_open(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, BR_ALL));
		if (measure_waste(held, ON_RETURN, &stack))
			errx(1, "a hold is left on CPU %d", cpu);
		event_close(&event);
	}
}

#ifdef __PPC64__
/*
 * Power steps over a watched store.  In Linux 7.3, that step ends in a SIGTRAP if the
 * watchpoint has left the CPU meanwhile.  Any other trap is still fatal.
 */
static void on_trap(int signal, siginfo_t *info, void *context)
{
	if (info->si_code != TRAP_TRACE)
		abort();
}
#endif

static void start_loads(int seed)
{
	cpu_set_t all;

#ifdef __PPC64__
	sigaction(SIGTRAP, &(struct sigaction) { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO },
		  NULL);
#endif
	CPU_ZERO(&all);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		CPU_SET(cpu, &all);
	sched_setaffinity(0, sizeof(all), &all);

	for (int i = 0; i < ARRAY_SIZE(loads); i++) {
		if (!fork()) {
			srandom(seed * 100 + i);
			our_work = loads[i].work;
			receive_snapshots(bpf_map__fd(skel->maps.rings), skel->rodata->ring_size);
			loads[i].run();
			exit(0);
		}
	}
}

static bool reached(long opens, long snapshots)
{
	return opens && totals->opens >= opens && skel->bss->snapshots >= snapshots;
}

/* Return false if a load fails. */
static bool run_loads(int seed, long seconds, long opens, long snapshots)
{
	time_t end = time(NULL) + seconds;
	bool failed = false;
	int status, pid;

	totals->stop = false;
	start_loads(seed);

	while (!reached(opens, snapshots) && !failed && time(NULL) < end) {
		sleep(1);
		failed = waitpid(-1, &status, WNOHANG) > 0 || skel->bss->faults;
	}

	totals->stop = true;
	while (wait(&status) > 0)
		failed |= status;

	/* The map would keep each process's ring. */
	while (!bpf_map__get_next_key(skel->maps.rings, NULL, &pid, sizeof(pid)))
		bpf_map__delete_elem(skel->maps.rings, &pid, sizeof(pid), 0);

	return !failed && !skel->bss->faults;
}

int main(int argc, char **argv)
{
	long opens = argc > 4 ? atol(argv[3]) : 0, snapshots = argc > 4 ? atol(argv[4]) : 0;
	pthread_rwlockattr_t shared;
	time_t start;
	long memory;
	bool passed;

	if (argc != 3 && argc != 5)
		errx(2, "usage: stress SEED SECONDS [OPENS SNAPSHOTS]");

	nr_cpus = sysconf(_SC_NPROCESSORS_CONF);
	totals = mmap(NULL, sizeof(*totals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	pthread_rwlockattr_init(&shared);
	pthread_rwlockattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_rwlock_init(&totals->unplug, &shared);

	skel = branch_setup() ? NULL : stress__open_and_load();
	if (!skel)
		errx(1, "cannot load bpf_test_branches.ko from this directory, or the programs");
	memcpy(skel->bss->known, machine.layout.target.hop, sizeof(skel->bss->known));

	/* Warm up first: what the kernel allocates on first use, and keeps, is no leak. */
	start = time(NULL);
	passed = run_loads(atoi(argv[1]) + 1, WARM_UP_SECONDS, 0, 0);
	memory = kernel_memory_kb();
	passed = passed && run_loads(atoi(argv[1]), atol(argv[2]), opens, snapshots);
	memory = kernel_memory_kb() - memory;

	printf("stress: %lds, %ld opens (%ld accepted), %llu snapshots (and %llu refused)\n",
	       time(NULL) - start, totals->opens, totals->accepted,
	       (unsigned long long)skel->bss->snapshots, (unsigned long long)skel->bss->refusals);
	printf("stress: %llu PMIs, %ld samples, %ld whole call stacks, %ld entries checked\n",
	       (unsigned long long)skel->bss->pmis, totals->samples, totals->stacks,
	       totals->entries);
	printf("stress: %ld snapshots and %ld samples are their own, %ld from an interrupt\n",
	       totals->own_snapshots, totals->own_samples, totals->interrupted);
	printf("stress: %ld attaches, %ld probes on our code, %ld forks, %ld hotplugs\n",
	       totals->attaches, totals->own_probes, totals->forks, totals->hotplugs);
	printf("stress: %ld logs checked, %+ld kB of kernel memory\n", totals->logs, memory);

	if (!passed)
		errx(1, "a load failed, or found one of %llu wrong snapshots",
		     (unsigned long long)skel->bss->faults);
	if (totals->accepted < totals->opens / 4)
		errx(1, "the kernel refused too many opens for this to be a test");
	if (totals->interrupted > 5 + totals->own_snapshots / 20)
		errx(1, "too many snapshots end in an interrupt for that to be chance");
	if (memory > SLACK_KB)
		errx(1, "kernel memory has leaked");

	check_afterwards();

	/* Last, so that a slow host still gets all the other checks. */
	if (!totals->entries || !skel->bss->pmis || !skel->bss->snapshots || !totals->logs ||
	    (opens && (!reached(opens, snapshots) || !totals->own_probes ||
		       !totals->own_samples || (machine.kernel && !totals->own_snapshots) ||
		       (totals->has_stacks && !totals->stacks))))
		errx(1, "the load did too little: give it more time");
	return 0;
}
