// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/hw_breakpoint.h>
#include <linux/ring_buffer.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "branch_helpers.h"
#include "testing_helpers.h"
#include "trace_helpers.h"

#define RING_SIZE		(256 * 1024)
#define PMU_DIR			"/sys/bus/event_source/devices/"
#define PADDING			"__pfx_"
#define POWER_ISA_3_1		0x00040000	/* in AT_HWCAP2 */

struct branch_machine machine;

static struct ksyms *symbols;
static cpu_set_t old_affinity;

static long read_number(const char *path, long otherwise)
{
	FILE *file = fopen(path, "r");
	long value;

	if (!file)
		return otherwise;
	if (fscanf(file, "%ld", &value) != 1)
		value = otherwise;
	fclose(file);
	return value;
}

bool file_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "r");
	bool found = false;
	char line[4096];

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = strstr(line, text);
	fclose(file);
	return found;
}

/* There may be a PMU for each kind of core. */
static int deepest_recorder(void)
{
	long depth = 0;
	glob_t paths;

	if (glob(PMU_DIR "*/caps/branches", 0, NULL, &paths))
		return 32;

	for (size_t i = 0; i < paths.gl_pathc; i++)
		depth = MAX(depth, read_number(paths.gl_pathv[i], 0));

	globfree(&paths);
	return depth;
}

static int probe_machine(void)
{
	struct event event;
	int err = event_open(&event, cycles_attr(0, BR_ALL));

	event_close(&event);
	machine.recorder = !err;

	machine.depth = deepest_recorder();
	machine.counters = read_number(PMU_DIR "cpu/caps/branch_counter_nr", 0);
	machine.kernel = true;
#if defined(__PPC64__)
	machine.kernel = !(getauxval(AT_HWCAP2) & POWER_ISA_3_1);
	machine.always_kernel = machine.kernel;
#elif defined(__aarch64__)
	machine.trap_probes = true;
#elif !defined(__x86_64__)
	machine.recorder = false;
#endif
	machine.mitigated = !file_has("/proc/cmdline", "mitigations=off");

	/* AMD's BRS, which is no recorder, refuses a counting event. */
	if (err == -EINVAL && file_has("/proc/cpuinfo", " brs"))
		return 0;

	/* These errors mean no recorder and no PMU.  Any other is a failure. */
	return err == -EOPNOTSUPP || err == -ENOENT ? 0 : err;
}

int pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set) ? -errno : 0;
}

/* trace_helpers.c compares addresses in an int, which overflows for Power's distant modules. */
static int by_address(const void *a, const void *b)
{
	unsigned long x = ((struct ksym *)a)->addr, y = ((struct ksym *)b)->addr;

	return (x > y) - (x < y);
}

int branch_load_symbols(void)
{
	free_kallsyms_local(symbols);
	symbols = load_kallsyms_custom_local(by_address);
	return symbols ? 0 : -ENOMEM;
}

int branch_setup(void)
{
	struct branches_layout last = machine.layout;
	int err;

	sched_getaffinity(0, sizeof(old_affinity), &old_affinity);
	pin_to_cpu(0);
	machine.device = -1;
	err = probe_machine();
	if (err)
		return err;

	if (access("/dev/bpf_test_branches", F_OK) && load_module("bpf_test_branches.ko", false))
		return -ENOENT;

	machine.device = open("/dev/bpf_test_branches", O_RDONLY | O_CLOEXEC);
	if (machine.device < 0 || ioctl(machine.device, BRANCHES_LAYOUT, &machine.layout))
		return -errno;

	/* The symbols are slow to load, and stay valid if the module is at the same address. */
	return symbols && !memcmp(&last, &machine.layout, sizeof(last)) ? 0 : branch_load_symbols();
}

void branch_teardown(void)
{
	close(machine.device);
	unload_module("bpf_test_branches", false);
	sched_setaffinity(0, sizeof(old_affinity), &old_affinity);
}

struct perf_event_attr branch_attr(__u32 type, __u64 config, __u64 period, __u64 filter)
{
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.sample_period = period,
		/* The transaction field follows the stack, so a wrong stack size shows there. */
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_BRANCH_STACK |
			       PERF_SAMPLE_TRANSACTION,
		.branch_sample_type = filter,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
}

struct perf_event_attr cycles_attr(__u64 period, __u64 filter)
{
	return branch_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, period, filter);
}

struct perf_event_attr software_attr(__u64 config, __u64 period, __u64 filter)
{
	return branch_attr(PERF_TYPE_SOFTWARE, config, period, filter);
}

struct perf_event_attr tracepoint_attr(const char *name, __u64 filter)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	return branch_attr(PERF_TYPE_TRACEPOINT, read_number(path, -1), 1, filter);
}

struct perf_event_attr kprobe_attr(const char *func, bool on_return, __u64 filter)
{
	struct perf_event_attr attr;

	attr = branch_attr(read_number(PMU_DIR "kprobe/type", -1), on_return, 1, filter);
	attr.kprobe_func = (unsigned long)func;
	return attr;
}

struct perf_event_attr uprobe_attr(void *func, __u64 filter)
{
	struct perf_event_attr attr;

	attr = branch_attr(read_number(PMU_DIR "uprobe/type", -1), 0, 1, filter);
	attr.uprobe_path = (unsigned long)"/proc/self/exe";
	attr.probe_offset = get_uprobe_offset(func);
	return attr;
}

struct perf_event_attr watchpoint_attr(void *addr, __u64 filter)
{
	struct perf_event_attr attr = branch_attr(PERF_TYPE_BREAKPOINT, 0, 1, filter);

	attr.bp_type = HW_BREAKPOINT_W;
	attr.bp_addr = (unsigned long)addr;
	attr.bp_len = HW_BREAKPOINT_LEN_8;
	return attr;
}

int event_open_at(struct event *event, struct perf_event_attr attr, pid_t pid, int cpu,
		  int group, unsigned long flags)
{
	void *ring;

	*event = NO_EVENT;
	event->hw_index = attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX;
	event->counters = machine.counters &&
			  (attr.branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS);
	event->fd = syscall(__NR_perf_event_open, &attr, pid, cpu, group,
			    flags | PERF_FLAG_FD_CLOEXEC);
	if (event->fd < 0)
		return -errno;
	if (!attr.sample_period || (attr.inherit && cpu < 0))
		return 0;

	ring = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		    event->fd, 0);
	if (ring == MAP_FAILED) {
		event_close(event);
		return -ENOMEM;
	}

	event->ring = ring;
	return 0;
}

int event_open(struct event *event, struct perf_event_attr attr)
{
	return event_open_at(event, attr, 0, -1, -1, 0);
}

int event_open_cpu(struct event *event, struct perf_event_attr attr)
{
	return event_open_at(event, attr, -1, 0, -1, 0);
}

void event_close(struct event *event)
{
	if (event->ring)
		munmap(event->ring, getpagesize() + RING_SIZE);
	if (event->fd >= 0)
		close(event->fd);
	*event = NO_EVENT;
}

/* Word @i of the record at the tail of the ring. */
static __u64 record_word(struct event *event, int i)
{
	const char *data = (char *)event->ring + event->ring->data_offset;

	return *(__u64 *)(data + (event->ring->data_tail + i * sizeof(__u64)) % RING_SIZE);
}

static int parse_sample(struct event *event, int words, struct stack *stack)
{
	__u64 ids = record_word(event, 2), nr = record_word(event, 3);
	__u64 raw[MAX_ENTRIES * 3];
	int at = 4;

	stack->ip = record_word(event, 1);
	memcpy(&stack->pid, &ids, sizeof(stack->pid));
	memcpy(&stack->tid, (char *)&ids + sizeof(stack->pid), sizeof(stack->tid));
	stack->hw_idx = event->hw_index ? record_word(event, at++) : 0;

	if (nr > machine.depth || words != at + nr * (3 + event->counters) + 1 ||
	    record_word(event, words - 1))
		return -EBADMSG;

	for (int i = 0; i < nr * 3; i++)
		raw[i] = record_word(event, at + i);
	stack_from(stack, raw, nr * ENTRY_SIZE);

	return stack->nr == nr ? 1 : -EBADMSG;
}

int event_next(struct event *event, struct stack *stack)
{
	struct perf_event_header header;
	int ret = 0;
	__u64 word;

	while (!ret && event->ring->data_tail != ring_buffer_read_head(event->ring)) {
		word = record_word(event, 0);
		memcpy(&header, &word, sizeof(header));
		if (header.size < sizeof(header) || header.size % sizeof(word) ||
		    header.type >= PERF_RECORD_MAX)
			return -EBADMSG;

		if (header.type == PERF_RECORD_SAMPLE)
			ret = parse_sample(event, header.size / sizeof(word), stack);
		ring_buffer_write_tail(event->ring, event->ring->data_tail + header.size);
	}

	return ret;
}

struct event_count event_read(struct event *event)
{
	struct event_count count;

	if (read(event->fd, &count, sizeof(count)) != sizeof(count))
		memset(&count, 0, sizeof(count));
	return count;
}

long call_target(enum branches_context context)
{
	return user_syscall(__NR_ioctl, machine.device, BRANCHES_CALL, context);
}

void hit_tracepoint(void)
{
	user_syscall(__NR_ioctl, machine.device, BRANCHES_TRACE, 0);
}

void fault_through(void (*store)(char *addr))
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	store(page);
	munmap(page, 1);
}

void sleep_briefly(void)
{
	struct timespec time = { .tv_nsec = 200000 };

	user_syscall(__NR_nanosleep, (long)&time, 0, 0);
}

bool is_kernel(__u64 addr)
{
	return (__s64)addr < 0;
}

bool in_spin(__u64 addr)
{
	return addr >= (unsigned long)user_spin_start && addr < (unsigned long)user_spin_end;
}

const char *symbol_of(__u64 addr)
{
	size_t low = 0, high = symbols->sym_cnt;
	const char *name;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((unsigned long)symbols->syms[middle].addr <= addr)
			low = middle + 1;
		else
			high = middle;
	}

	if (!low || !is_kernel(addr))
		return "";

	/* With call depth tracking, a call arrives in the padding before its function. */
	name = symbols->syms[low - 1].name;
	return strncmp(name, PADDING, strlen(PADDING)) ? name : name + strlen(PADDING);
}

bool in_symbol(__u64 addr, const char *name)
{
	return !strcmp(symbol_of(addr), name);
}

void stack_from(struct stack *stack, const void *buf, long result)
{
	const struct perf_branch_entry *entry = buf;

	for (stack->nr = 0; stack->nr < result / ENTRY_SIZE; stack->nr++, entry++) {
		if ((!entry->from && !entry->to) || entry->reserved)
			break;
		stack->entry[stack->nr] = *entry;
	}
}

void print_stack(const struct stack *stack)
{
	const struct perf_branch_entry *entry = stack->entry;

	for (int i = 0; i < stack->nr; i++, entry++)
		printf("%2d: %llx %s -> %llx %s\n", i,
		       (unsigned long long)entry->from, symbol_of(entry->from),
		       (unsigned long long)entry->to, symbol_of(entry->to));
}

bool has_kernel_address(const struct stack *stack)
{
	for (int i = 0; i < stack->nr; i++)
		if (is_kernel(stack->entry[i].from) || is_kernel(stack->entry[i].to))
			return true;

	return false;
}

/* The end of the stack may cut off the path's older hops, but the last hop must be there. */
int find_path(const struct stack *stack, const struct branch_path *path)
{
	for (int i = 0; i < stack->nr; i++) {
		int hop = PATH_HOPS - 1, at = i;

		while (hop >= 0 && at < stack->nr && stack->entry[at].from == path->hop[hop].from &&
		       stack->entry[at].to == path->hop[hop].to) {
			hop--;
			at++;
		}
		if (hop < 0 || at == stack->nr)
			return i;
	}

	return -1;
}

/* @from and @to are the names of kernel functions.  NULL matches any address. */
int find_between(const struct stack *stack, const char *from, const char *to)
{
	for (int i = 0; i < stack->nr; i++)
		if ((!from || in_symbol(stack->entry[i].from, from)) &&
		    (!to || in_symbol(stack->entry[i].to, to)))
			return i;

	return -1;
}

int find_spin(const struct stack *stack)
{
	for (int i = 0; i < stack->nr; i++)
		if (in_spin(stack->entry[i].from) && in_spin(stack->entry[i].to))
			return i;

	return -1;
}

int count_path(struct event *event, const struct branch_path *path)
{
	struct stack stack;
	int ret, count = 0;

	while ((ret = event_next(event, &stack)) > 0)
		count += find_path(&stack, path) >= 0;

	return ret ?: count;
}
