// SPDX-License-Identifier: GPL-2.0
/*
 * Setting the tracing up, in the order that its parts need.
 */
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/internal.h"

/* Finish @request, now that the kernel can tell whether its names are of system calls. */
static void choose_mode(struct request *request)
{
	if (names_syscalls(request)) {
		if (request->mode != MODE_RETURN || request->wanted < 0 || request->filter)
			die("-a, -E, -t, -j and -e NULL are for kernel functions: %s",
			    "name one, such as '*_sys_mount', or drop the option");

		request->mode = MODE_SYSCALLS;
		request->filter = PRIVILEGES;
	}

	if (!(request->filter & ~PRIVILEGES))
		request->filter |= PERF_SAMPLE_BRANCH_ANY;
	if (!(request->filter & PRIVILEGES))
		request->filter |= PERF_SAMPLE_BRANCH_KERNEL;
}

static bool is_narrowed(const struct request *request)
{
	return request->mode == MODE_SYSCALLS && (request->nr_names || request->wanted);
}

/* @no_kernel and @no_user say why those branches are not recorded, or are NULL. */
static void queue_session(const struct request *request, bool holds, const char *no_kernel,
			  const char *no_user)
{
	struct session_chunk session = {
		.arch	= NATIVE_ARCH,
		.mode	= request->mode,
		.filter	= request->filter,
		.wanted	= request->wanted,
		.flags	= (holds ? SESSION_HELD : 0) |
			  (is_narrowed(request) ? SESSION_NARROWED : 0),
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

enum mode capture_start(const struct request *given)
{
	const char *no_kernel = NULL;
	static struct request request;
	struct settings settings;
	bool holds, user = false;
	int sideband;

	request = *given;
	allow_many_files();
	holds = kernel_has_holds();
	follow_processes(&request);
	open_queue();

	if (request.mode != MODE_TRACEPOINT)
		load_functions();
	choose_mode(&request);

	if (request.mode == MODE_SYSCALLS) {
		no_kernel = try_recorder(holds, &user);
	} else {
		record_everywhere(request.filter);
		if (!holds)
			warnx("this kernel cannot hold the recorder, so paths are shorter");
	}

	queue_session(&request, holds, no_kernel, user ? NULL : no_kernel);

	settings = (struct settings) {
		.have_holds	 = holds,
		.kernel_branches = !no_kernel,
		.user_branches	 = user && !is_narrowed(&request),
		.task_events	 = user && request.nr_pids,
		.whole_system	 = !request.nr_pids,
		.syscalls	 = request.mode == MODE_SYSCALLS,
		.searches_path	 = request.command && !strchr(request.command, '/'),
		.wanted		 = request.wanted,
	};
	load_programs(&request, &settings);

	/* From here on we hear of new code, so the symbols that we read next stay complete. */
	sideband = open_sideband(request.filter & PERF_SAMPLE_BRANCH_USER &&
				 !is_narrowed(&request));
	load_kallsyms();
	join_functions(0);

	for (int i = 0; i < request.nr_pids; i++)
		mark_process(request.pids[i], request.command ? MARK_BEFORE_EXEC : MARK_FOLLOW);
	mark_process(getpid(), MARK_IGNORE);
	if (user)
		record_traced(&request);

	if (request.mode == MODE_SYSCALLS)
		attach_syscalls();
	else
		attach_probes(&request);

	start_drain(&request, sideband);
	return request.mode;
}
