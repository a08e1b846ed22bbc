// SPDX-License-Identifier: GPL-2.0
/*
 * Setting the tracing up, in the order that its parts need.
 */
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "capture/internal.h"
#include "branchsnap.skel.h"

#define NO_HOLDS	"this kernel cannot hold the recorder: it needs CONFIG_PERF_BRANCH_HOLD"

/* Finish @request, now that the kernel can tell whether its names are of system calls. */
static void choose_mode(struct request *request)
{
	if (names_syscalls(request)) {
		if (request->mode != MODE_RETURN || request->wanted < 0 || request->filter)
			die("-a, -E, -t, -j and -e NULL are for kernel functions: %s",
			    "name one, such as '*_sys_mount', or drop the option");

		request->mode = MODE_SYSCALLS;
		request->filter = PRIVILEGES;
	} else if (request->user_stacks) {
		die("--user-stack is for system calls: drop it, or name no function");
	}

	if (!(request->filter & ~PRIVILEGES))
		request->filter |= PERF_SAMPLE_BRANCH_ANY;
	if (!(request->filter & PRIVILEGES))
		request->filter |= PERF_SAMPLE_BRANCH_KERNEL;
}

static bool is_narrowed(const struct request *request)
{
	return request->nr_names || request->wanted;
}

/* @no_kernel and @no_user say why those branches are not recorded, or are NULL. */
static void queue_session(const struct request *request, const struct settings *settings,
			  const char *no_kernel, const char *no_user)
{
	struct session_chunk session = {
		.arch	= NATIVE_ARCH,
		.mode	= request->mode,
		.filter	= request->filter,
		.wanted	= request->wanted,
		.flags	= (settings->have_holds ? SESSION_HELD : 0) |
			  (is_narrowed(request) ? SESSION_NARROWED : 0) |
			  (settings->tracer > TRACER_SESSION ? SESSION_FLAT : 0) |
			  (request->again ? SESSION_AGAIN : 0) |
			  (request->command ? SESSION_COMMAND : 0),
	};
	struct chunk *chunk = append(new_chunk(CHUNK_SESSION, 0), &session, sizeof(session));
	struct utsname system;

	uname(&system);
	chunk = append_string(chunk, system.release);
	chunk = append_string(chunk, no_kernel ?: "");
	chunk = append_string(chunk, no_user ?: "");
	for (char **word = request->argv; *word; word++)
		chunk = append_string(chunk, *word);

	queue_chunk(chunk);
}

/* We need a descriptor for each CPU's or thread's event, and for each function's link. */
static void allow_many_files(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

/*
 * Choose between logs and snapshots, and what of the recorder to use for those.  @plain says that
 * the user has given no filter.  Return: why the kernel's branches are not recorded, or NULL.
 */
static const char *choose_means(const struct request *request, bool plain,
				struct settings *settings, bool *user)
{
	bool holds = settings->have_holds;
	const char *no_kernel = NULL;

	if (settings->syscalls || (request->mode == MODE_RETURN && request->wanted >= 0 && plain))
		no_kernel = try_recorder(holds, user);
	*user &= settings->syscalls;
	if (!settings->syscalls && !no_kernel)
		return NULL;

	settings->tracer = choose_tracer();
	if (settings->tracer != TRACER_SESSION) {
		*user = false;
		return no_kernel ?: "the recorder is of no use without probes on all returns";
	}

	settings->branch_logs = settings->syscalls && tracepoint_id(FOLLOWED_EXIT);
	settings->kernel_branches = holds && !no_kernel;
	settings->plain_snapshots = !holds && !no_kernel;
	return no_kernel;
}

/* If it is only built in, its place in a task's credentials means nothing. */
static bool has_apparmor(void)
{
	int fd = open_in_sysfs("module/apparmor/parameters/enabled");
	char on = 'N';

	return fd >= 0 && read(fd, &on, 1) == 1 && !close(fd) && on == 'Y';
}

/* Return: @request, with all the processes that are traced from the start. */
static struct request mark_targets(struct request request)
{
	pid_t *pids = must(calloc(request.nr_pids + 1, sizeof(*pids)));

	for (int i = 0; i < request.nr_pids; i++) {
		pids[i] = request.pids[i];
		if (!request.command || !i)
			mark_process(pids[i], request.command ? MARK_BEFORE_EXEC : MARK_FOLLOW);
	}

	mark_process(getpid(), MARK_IGNORE);
	if (request.nr_pids && !request.command)
		request.nr_pids = mark_descendants(&pids, request.nr_pids);
	if (request.cgroup)
		choose_cgroup();

	request.pids = pids;
	return request;
}

enum yield capture_start(const struct request *given)
{
	static struct request request, targets;
	struct settings settings = {};
	const char *no_kernel;
	bool user = false;
	int sideband;

	request = *given;
	allow_many_files();
	check_lockdown();
	settings.have_holds = kernel_has_holds();
	follow_processes(&request);
	open_queue();

	if (request.mode != MODE_TRACEPOINT)
		load_functions();
	choose_mode(&request);

	settings.syscalls = request.mode == MODE_SYSCALLS;
	no_kernel = choose_means(&request, !given->filter, &settings, &user);
	if (!settings.tracer)
		record_everywhere(request.filter);
	if (!settings.tracer && !settings.have_holds)
		warnx("this kernel cannot hold the recorder, so paths are shorter");
	queue_session(&request, &settings, no_kernel,
		      user || !settings.syscalls ? NULL : no_kernel ?: NO_HOLDS);

	settings.user_branches = user && !is_narrowed(&request);
	settings.task_events = (user || settings.plain_snapshots) && request.nr_pids;
	settings.whole_system = !request.nr_pids;
	settings.searches_path = request.command && !strchr(request.command, '/');
	settings.in_cgroup = request.cgroup;
	settings.cgroup_id = id_of_cgroup();
	settings.ignores_calls = settings.branch_logs && list_ignored_syscalls(settings.ignored);
	settings.clues = settings.syscalls && !is_narrowed(&request);
	settings.user_stacks = request.user_stacks;
	settings.nr_write = SYS_write;
	settings.nr_writev = SYS_writev;
	settings.nr_getsockopt = SYS_getsockopt;
	settings.wanted = request.wanted;
	settings.tag = (__u64)getpid() << 32 | (__u32)time(NULL);
	memcpy(settings.saved_at, saved_arguments, sizeof(settings.saved_at));
	load_programs(&request, &settings);

	/* From here on we hear of new code, so the symbols that we read next stay complete. */
	sideband = open_sideband(request.user_stacks ||
				 (request.filter & PERF_SAMPLE_BRANCH_USER &&
				  !(settings.syscalls && is_narrowed(&request))));
	load_kallsyms();
	if (!has_apparmor())
		skel->bss->apparmor_sizes = 0;
	find_sites();
	join_functions(0);

	targets = mark_targets(request);
	if (user || settings.plain_snapshots)
		record_traced(&targets, settings.have_holds);

	if (settings.syscalls) {
		check_syscalls();
		load_signatures();
	} else {
		attach_probes(&request, settings.tracer);
	}

	if (settings.syscalls && settings.tracer != TRACER_SESSION)
		attach_hooks();
	if (settings.tracer)
		attach_everywhere(settings.tracer);
	follow_targets();

	start_drain(&request, sideband);
	return !settings.tracer ? YIELD_SNAPSHOTS :
	       settings.kernel_branches ? YIELD_BRANCHES : YIELD_CALLS;
}
