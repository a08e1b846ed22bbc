// SPDX-License-Identifier: GPL-2.0
/*
 * What a process of the stress load may find in its samples and snapshots.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "stress.h"
#include "stress-message.h"
#include "trace_helpers.h"

#define MAX_MAPPINGS	32
/* No code runs further than this without a taken branch. */
#define MAX_STRAIGHT	4096
/* How many of the tracer's entries a hold may leave in front of a plain snapshot. */
#define MAX_BEFORE_CUT	8

bool asks_for_all;

static struct {
	unsigned long start, end;
} code[MAX_MAPPINGS];

static int nr_mappings;
static struct ring_buffer *snapshots;

static void read_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char execute;

	nr_mappings = 0;
	while (nr_mappings < MAX_MAPPINGS &&
	       fscanf(maps, "%lx-%lx %*2c%c%*[^\n]", &code[nr_mappings].start,
		      &code[nr_mappings].end, &execute) == 3)
		nr_mappings += execute == 'x';
	fclose(maps);
}

static bool is_mapped(__u64 addr)
{
	for (int i = 0; i < nr_mappings; i++)
		if (addr >= code[i].start && addr < code[i].end)
			return true;

	return false;
}

static bool is_user_code(__u64 addr)
{
	if (is_mapped(addr))
		return true;

	/* A uprobe can have added a mapping. */
	read_mappings();
	return is_mapped(addr);
}

#ifdef __PPC64__
static __u64 text_size, rtas_base, rtas_size;

static __u32 rtas_property(const char *path)
{
	FILE *file = fopen(path, "r");
	__u32 value;

	if (!file || fread(&value, sizeof(value), 1, file) != 1)
		err(1, "%s", path);
	fclose(file);
	return be32toh(value);
}

static __attribute__((constructor)) void find_real_mode_code(void)
{
	unsigned long long start, end;

	if (kallsyms_find("_stext", &start) || kallsyms_find("_etext", &end))
		errx(1, "cannot find the kernel's text in /proc/kallsyms");

	text_size = end - start;
	rtas_base = rtas_property("/proc/device-tree/rtas/linux,rtas-base");
	rtas_size = rtas_property("/proc/device-tree/rtas/rtas-size");
}

/* Firmware and the kernel's way back from it run with the MMU off, at physical addresses. */
static bool is_privileged(__u64 addr)
{
	return is_kernel(addr) || (addr && addr < text_size) || addr - rtas_base < rtas_size;
}
#else
#define is_privileged	is_kernel
#endif

/* An interrupt's entry can have any source, and its target is in another kernel function. */
static bool is_interrupt(const struct perf_branch_entry *entry)
{
	return is_kernel(entry->to) && !in_symbol(entry->to, symbol_of(entry->from));
}

static bool goes_astray(const struct perf_branch_entry *entry, const struct branch *known, int nr)
{
	for (int i = 0; i < nr; i++)
		if (entry->from == known[i].from && known[i].to && entry->to != known[i].to)
			return !is_interrupt(entry);

	return false;
}

static const char *fault_of(const struct perf_branch_entry *entry, __u64 filter, bool ours)
{
	bool from_user = !is_privileged(entry->from), to_user = !is_privileged(entry->to);

#ifdef __aarch64__
	/* If user space is not recorded, an entry into the kernel has a source of 0. */
	if ((filter & BR_KERNEL) && !entry->from && !to_user)
		return NULL;
#endif

	if (!(filter & BR_KERNEL) && !(from_user && to_user))
		return "a kernel address";
	if (!(filter & BR_USER) && from_user && to_user)
		return "a user branch";
	if (!ours)
		return NULL;

	if ((from_user && !is_user_code(entry->from)) ||
	    (to_user && entry->to && !is_user_code(entry->to)))
		return "an address outside this program's code";

#ifdef __PPC64__
	/*
	 * The driver reads a direct branch's target from the instruction, whose page is
	 * unmapped while a uprobe replaces it.
	 */
	if (from_user && !entry->to)
		return NULL;
#endif

	if (goes_astray(entry, user_spin_branches, SPIN_BRANCHES) ||
	    goes_astray(entry, user_store_path.hop, PATH_HOPS) ||
	    goes_astray(entry, machine.layout.caller.hop, PATH_HOPS) ||
	    goes_astray(entry, machine.layout.target.hop, PATH_HOPS) ||
	    goes_astray(entry, machine.layout.tracer.hop, PATH_HOPS))
		return "a branch that cannot be taken";

	return NULL;
}

/* Unless @ours, the stack may be another task's, and only its privilege levels are checked. */
void check_stack(const char *what, const struct stack *stack, __u64 filter, bool ours)
{
	const char *fault = NULL;

	if (ours && ((our_work != STORES && find_path(stack, &user_store_path) >= 0) ||
		     (our_work != SPINS && find_spin(stack) >= 0)))
		fault = "another task's branch";

	for (int i = 0; i < stack->nr && !fault; i++)
		fault = fault_of(&stack->entry[i], filter, ours);

	if (fault) {
		print_stack(stack);
		errx(1, "a %s with filter %#llx has %s", what, (unsigned long long)filter, fault);
	}
	count(totals->entries, stack->nr);
}

/* A history of all types of branch must not reach back past the end of a pause. */
void check_unbroken(const char *what, const struct stack *stack)
{
	int mark = find_between(stack, "perf_branch_resume", NULL);

	if (mark >= 0 && mark < stack->nr - 1) {
		print_stack(stack);
		errx(1, "a %s has entries from both sides of a pause", what);
	}
}

/* A software event's sample of all types of branch must lead to its own address. */
void check_lead(const struct stack *stack, __u64 filter)
{
	__u64 to = stack->entry[0].to;

	/* A target is 0 if it is unreadable on Power, or of another level on arm64. */
	if (!stack->nr || !(filter & BR_ANY) || !to || is_kernel(to) != is_kernel(stack->ip))
		return;

#ifdef __PPC64__
	/* The BHRB has no interrupts. */
	if (is_kernel(to))
		return;
#endif

	if (stack->ip - to > MAX_STRAIGHT) {
		print_stack(stack);
		errx(1, "a sample with filter %#llx does not lead to %llx %s",
		     (unsigned long long)filter, (unsigned long long)stack->ip,
		     symbol_of(stack->ip));
	}
	count(totals->own_samples, 1);
}

static bool touches(const struct perf_branch_entry *entry, const char *name)
{
	return strstr(symbol_of(entry->from), name) || strstr(symbol_of(entry->to), name);
}

/* Another tracer of the same function has paused the recorder just before this one's hold. */
static bool ends_after_other_tracer(const struct stack *stack, enum function function)
{
	static const char * const hooks[] = { "bpf_branch_hold", "ftrace", "rethook", "probe" };

	if (function != TARGET && function != CALLER && function != SECURITY_HOOK)
		return false;

	for (int i = 0; i < stack->nr && i <= MAX_BEFORE_CUT; i++)
		for (int hook = 0; hook < ARRAY_SIZE(hooks); hook++)
			if (touches(&stack->entry[i], hooks[hook]))
				return true;

	return false;
}

/* Is @stack the history of the probe in @message? */
static bool ends_at_probe(const struct stack *stack, const struct message *message)
{
	static const char * const names[] = {
		[TARGET] = "bpf_branches_target", [CALLER] = "bpf_branches_caller",
		[TRACER] = "bpf_branches_tracer", [SYSTEM_CALL] = "syscall",
		[SECURITY_HOOK] = "task_getpgid", [SCHEDULER] = "schedule", [TIMER] = "hrtimer",
	};

	if (!message->held && stack->nr && in_symbol(stack->entry[0].to, "perf_branch_snapshot"))
		return true;
	if (!message->held && ends_after_other_tracer(stack, message->function))
		return true;

	for (int i = 0; i < stack->nr && i <= (message->held ? 0 : MAX_BEFORE_CUT); i++)
		if (touches(&stack->entry[i], names[message->function]))
			return true;

	return false;
}

/* An interrupt or a preemption may come at the last moment.  Its way out is then the history. */
static bool ends_in_interrupt(const struct stack *stack)
{
	static const char * const names[] = {
		"interrupt", "irq", "iret", "nmi", "ret_to_kernel", "preempt_schedule",
	};

	for (int i = 0; i < stack->nr && i <= MAX_BEFORE_CUT; i++)
		for (int name = 0; name < ARRAY_SIZE(names); name++)
			if (strstr(symbol_of(stack->entry[i].from), names[name]))
				return true;

	return false;
}

/* A snapshot has at least what its process asked for, and may have what others did. */
static int check_snapshot(void *ctx, void *data, size_t size)
{
	const struct message *message = data;
	struct stack stack;

	stack_from(&stack, message->entries, sizeof(message->entries));
	check_stack("snapshot", &stack, BR_ALL, true);
	if (!asks_for_all || !machine.kernel || message->function == ANYWHERE)
		return 0;

	check_unbroken("snapshot", &stack);
	if (ends_at_probe(&stack, message)) {
		count(totals->own_snapshots, 1);
	} else if (ends_in_interrupt(&stack)) {
		count(totals->interrupted, 1);
	} else {
		print_stack(&stack);
		errx(1, "a %s snapshot does not end at its probe, number %d",
		     message->held ? "held" : "plain", message->function);
	}

	return 0;
}

void check_snapshots(void)
{
	if (ring_buffer__consume(snapshots) < 0)
		err(1, "cannot read the snapshots");
}

/* Register a ring buffer, to which stress.bpf.c sends this process's full-length snapshots. */
void receive_snapshots(int rings, int size)
{
	int ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, NULL, 0, 0, size, NULL);
	int pid = getpid();

	snapshots = ring_buffer__new(ring, check_snapshot, NULL, NULL);
	if (!snapshots || bpf_map_update_elem(rings, &pid, &ring, BPF_ANY))
		err(1, "cannot make a ring for snapshots");
}
