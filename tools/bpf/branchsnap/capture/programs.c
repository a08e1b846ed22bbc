// SPDX-License-Identifier: GPL-2.0
/*
 * Loading the BPF programs, and the variables that we share with them.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "branchsnap.h"
#include "branchsnap.skel.h"

/* The log of one failure is a few kilobytes. */
#define EXPLAIN_RING_SIZE	(16 << 20)

struct branchsnap *skel;

static void load(struct bpf_program *program, bool wanted, bool attach)
{
	bpf_program__set_autoload(program, wanted);
	bpf_program__set_autoattach(program, attach);
}

/* Return: the ring buffer's map. */
int load_programs(bool holds, bool lines, bool faults)
{
	bool returns = !options.explain && options.trigger == ON_RETURN;

	LIBBPF_OPTS(bpf_test_run_opts, run);

	skel = branchsnap__open();
	if (!skel)
		die_errno("cannot open the BPF programs");

	skel->rodata->settings = (struct settings) {
		.have_holds	= holds,
		.finds_lines	= lines,
		.whole_system	= !options.command && !options.pid,
		.explain	= options.explain,
		.searches_path	= options.command && !strchr(options.command[0], '/'),
		.wanted		= options.wanted,
	};

	/* Record nothing until all probes are attached, as one program may depend on another. */
	stop_programs();

	load(skel->progs.follow_fork, options.command, true);
	load(skel->progs.follow_exec, options.command, true);

	load(skel->progs.on_return, returns, false);
	load(skel->progs.on_returns, returns, false);
	load(skel->progs.on_entry, options.trigger == ON_ENTRY, false);
	load(skel->progs.on_entries, options.trigger == ON_ENTRY, false);
	load(skel->progs.on_tracepoint, options.trigger == ON_TRACEPOINT, false);

	load(skel->progs.on_function, options.explain, false);
	load(skel->progs.on_syscall_exit, options.explain, false);
	load(skel->progs.on_thread_exit, options.explain, true);
	load(skel->progs.on_signal, options.explain && !options.nr_patterns && !options.wanted,
	     true);
	load(skel->progs.on_page_fault, faults, false);

	if (options.explain)
		bpf_map__set_max_entries(skel->maps.records, EXPLAIN_RING_SIZE);
	else
		bpf_map__set_max_entries(skel->maps.pages, 1);

	if (branchsnap__load(skel) ||
	    bpf_prog_test_run_opts(bpf_program__fd(skel->progs.learn_namespace), &run) ||
	    branchsnap__attach(skel))
		die_errno("cannot load the BPF programs, which need CONFIG_DEBUG_INFO_BTF");

	return bpf_map__fd(skel->maps.records);
}

void mark_process(pid_t pid, enum mark mark)
{
	int pidfd = syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		die_errno("cannot follow %d, which must be a running process, not a thread", pid);

	skel->bss->marks[pid] = mark;
	close(pidfd);
}

/* Read CODE_CHUNK bytes of the kernel through BPF, as /proc/kcore is often missing or locked. */
bool read_kernel(__u64 addr, void *chunk)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &addr, .ctx_size_in = sizeof(addr));

	if (bpf_prog_test_run_opts(bpf_program__fd(skel->progs.read_chunk), &run) || run.retval)
		return false;

	memcpy(chunk, skel->bss->chunk, CODE_CHUNK);
	return true;
}

void start_programs(void)
{
	skel->bss->stopped = false;
}

/* Make no more records.  The probes stay, as waiting records must match the code that we read. */
void stop_programs(void)
{
	skel->bss->stopped = true;
}

__u64 dropped_records(void)
{
	return skel->bss->dropped;
}
