// SPDX-License-Identifier: GPL-2.0
/*
 * The probes on all functions, by the best means that the kernel has for that.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define MAX_PROBE_MB	256

/* The probes on a group of functions.  A module's are attached by a @thread of their own. */
struct attachment {
	struct attachment *next;
	int state;		/* the module's initstate in sysfs */
	unsigned long *addrs;
	__u64 *cookies;
	size_t nr;
	int link;
	pthread_t thread;
	int error;
};

static bool has_multi, has_session, has_shadow_stack;
static atomic_bool detaching;
static enum tracer tracer;
static struct attachment *at_start, *for_modules;

void learn_tracers(const struct btf *vmlinux)
{
	has_multi = btf__find_by_name_kind(vmlinux, "bpf_kprobe_multi_link", BTF_KIND_STRUCT) > 0;
	has_session = btf__find_by_name_kind(vmlinux, "bpf_session_is_return", BTF_KIND_FUNC) > 0;
	has_shadow_stack = btf__find_by_name_kind(vmlinux, "fprobe_hlist", BTF_KIND_STRUCT) > 0;
}

/*
 * Before Linux 6.14, return probes get two instances for each function and CPU,
 * and each CPU gets room for a pointer to all of them.
 */
static size_t megabytes_for_returns(size_t nr)
{
	size_t cpus = libbpf_num_possible_cpus();

	return has_shadow_stack ? 0 : 2 * nr * cpus * cpus * 8 >> 20;
}

void check_return_probes(size_t nr)
{
	if (megabytes_for_returns(nr) > MAX_PROBE_MB)
		die("this kernel would take %zu MB to probe the returns of %zu functions: %s",
		    megabytes_for_returns(nr), nr, "name fewer, or boot Linux 6.14 or later");
}

enum tracer choose_tracer(void)
{
	if (!has_multi)
		return TRACER_PERF;

	return has_session && megabytes_for_returns(nr_functions) <= MAX_PROBE_MB ? TRACER_SESSION :
										    TRACER_ENTRIES;
}

/* Prepare probes for the functions from @first to @end.  @in_time: no log has begun yet. */
static struct attachment *prepare(int first, int end, bool in_time)
{
	struct attachment *group = must(calloc(1, sizeof(*group)));

	group->addrs = must(calloc(end - first + 1, sizeof(*group->addrs)));
	group->cookies = must(calloc(end - first + 1, sizeof(*group->cookies)));

	for (int i = first; i < end; i++) {
		struct function *function = &functions[i];

		/* A function has no symbol if its module has gone since ftrace listed it. */
		if (is_denied(function->name, false) || !ksym_at(function->site) ||
		    (in_time && function->loading) ||
		    (skel->rodata->settings.syscalls && is_beside_calls(function->name)) ||
		    (tracer == TRACER_PERF && serves_perf(function->name)))
			continue;

		function->probed = in_time;
		group->addrs[group->nr] = tracer == TRACER_PERF ? function->site :
								  probe_address(function->site);
		group->cookies[group->nr++] = cookie_for(i).all;
	}

	return group;
}

static int link_to(const struct attachment *group)
{
	struct bpf_program *program = tracer == TRACER_SESSION ? skel->progs.on_function :
								 skel->progs.on_any_entry;
	bool logs = skel->rodata->settings.branch_logs;

	LIBBPF_OPTS(bpf_link_create_opts, create, .kprobe_multi = {
		.flags = logs ? LINK_BRANCH_LOG : 0, .cnt = group->nr, .addrs = group->addrs,
		.cookies = group->cookies
	});

	return bpf_link_create(bpf_program__fd(program), logs ? bpf_map__fd(skel->maps.threads) : 0,
			       bpf_program__expected_attach_type(program), &create);
}

static void attach(struct attachment *group)
{
	__u32 nr = group->nr;

	group->link = -1;
	if (nr && tracer == TRACER_PERF) {
		group->error = -bpf_map_update_batch(bpf_map__fd(skel->maps.cookies), group->addrs,
						     group->cookies, &nr, NULL);
	} else if (nr) {
		group->link = link_to(group);
		group->error = group->link < 0 ? errno : 0;
	}
}

static void free_lists(struct attachment *group)
{
	free(group->addrs);
	free(group->cookies);
}

/* The first letter of "coming", "live" or "going".  0 if the module is gone. */
static char state_of(const struct attachment *group)
{
	char letter;

	return pread(group->state, &letter, 1, 0) == 1 ? letter : 0;
}

/* Linux refuses probes on a module that is not live.  6.1 takes them, and may then free it. */
static void *attach_when_live(void *attachment)
{
	struct attachment *group = attachment;

	while (tracer != TRACER_PERF && state_of(group) == 'c' && !detaching)
		usleep(10000);

	group->link = -1;
	if (tracer == TRACER_PERF || state_of(group) == 'l')
		attach(group);

	close(group->state);
	free_lists(group);
	return NULL;
}

/* ftrace would call nothing, and no error would say so. */
static void check_ftrace(void)
{
	FILE *file = fopen("/proc/sys/kernel/ftrace_enabled", "re");

	if (file && fgetc(file) == '0')
		die("ftrace is turned off: run 'sysctl kernel.ftrace_enabled=1'");
	if (file)
		fclose(file);
}

void attach_everywhere(enum tracer chosen)
{
	check_ftrace();
	tracer = chosen;
	at_start = prepare(0, nr_functions, true);
	attach(at_start);
	free_lists(at_start);
	errno = at_start->error;
	if (errno)
		die_without("probe the kernel's functions", "FPROBE");
	if (tracer == TRACER_PERF)
		open_function_events();

	for (int first = 0, end = 0; first < nr_functions; first = end) {
		while (end < nr_functions && functions[end].module == functions[first].module)
			end++;
		if (functions[first].loading)
			attach_module(first, end);
	}
}

/*
 * Probe the functions from @first to @end, which are a new module's.  ftrace then goes through
 * all its functions again, and the drain must not wait for that.  If it fails, the module's code
 * is like any other that has no probes.
 */
void attach_module(int first, int end)
{
	struct attachment *group = prepare(first, end, false);

	group->state = group->nr ? open_module_file(functions[first].module, "initstate") : -1;
	if (!group->nr || !modules_are_current() ||
	    pthread_create(&group->thread, NULL, attach_when_live, group)) {
		close(group->state);
		free_lists(group);
		free(group);
		return;
	}

	group->next = for_modules;
	for_modules = group;
}

void detach_everywhere(void)
{
	detaching = true;

	/* The kernel's probes go first, as they make all else slow. */
	if (at_start)
		close(at_start->link);
	close_function_events();

	for (struct attachment *group = for_modules; group; group = group->next) {
		pthread_join(group->thread, NULL);
		close(group->link);
	}
}
