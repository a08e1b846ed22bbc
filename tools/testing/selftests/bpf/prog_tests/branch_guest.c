// SPDX-License-Identifier: GPL-2.0
/*
 * A KVM guest and its host must not see each other's branches.  The guest runs its own PMU.
 */
#include <linux/kvm.h>
#include <sys/mman.h>

#include "branch_test.h"

#define GUEST_MEMORY	(2 << 20)
#define GUEST_CODE	0x10000
#define GUEST_TURNS	200000

/* Labels in the assembly below. */
#define LABEL(name)	extern char (name)[]

LABEL(guest_start);
LABEL(guest_loop);
LABEL(guest_end);

static struct {
	int kvm, vm, cpu;
	struct kvm_run *run;
	char *memory;
} guest;

static bool in_guest(__u64 addr)
{
	return addr - GUEST_CODE < guest_end - guest_start;
}

/* Run the guest until it exits to us, right after the path of user_syscall(). */
static __maybe_unused bool run_guest(__u32 reason)
{
	return ASSERT_OK(user_syscall(__NR_ioctl, guest.cpu, KVM_RUN, 0), "run") &&
	       ASSERT_EQ(guest.run->exit_reason, reason, "exit");
}

#if defined(__x86_64__)

/*
 * In ring 0, start the counter whose control register is in ECX.  After a loop, read the
 * counter in EBX, and then the LBR register in EDI.  guest_loop runs in ring 3.
 */
asm(".pushsection .rodata; .code32\n"
"guest_start: wrmsr; 1: dec %esi; jnz 1b\n"
"	mov %ebx, %ecx; rdmsr; mov %eax, %ebx; out %al, $0x10\n"
"	mov %edi, %ecx; rdmsr; out %al, $0x10\n"
"guest_loop: dec %esi; jnz guest_loop; out %al, $0x10\n"
"guest_end: .code64; .popsection\n");

static bool prepare_vm(void)
{
	struct kvm_enable_cap cap = {
		.cap = KVM_CAP_X86_USER_SPACE_MSR,
		.args = { KVM_MSR_EXIT_REASON_UNKNOWN | KVM_MSR_EXIT_REASON_INVAL },
	};

	return ASSERT_OK(ioctl(guest.vm, KVM_ENABLE_CAP, &cap), "exits for MSRs");
}

static bool prepare_cpu(void)
{
	struct {
		struct kvm_cpuid2 list;
		struct kvm_cpuid_entry2 room[256];
	} cpuid = { .list.nent = ARRAY_SIZE(cpuid.room) };

	return ASSERT_OK(ioctl(guest.kvm, KVM_GET_SUPPORTED_CPUID, &cpuid) ?:
			 ioctl(guest.cpu, KVM_SET_CPUID2, &cpuid), "CPUID");
}

/* Put the guest at @code, in protected mode without paging. */
static void enter_ring(int ring, const char *code, struct kvm_regs *regs)
{
	struct kvm_segment flat = {
		.limit = ~0U, .selector = 8 | ring, .type = 3, .present = 1, .dpl = ring,
		.db = 1, .s = 1, .g = 1,
	};
	struct kvm_sregs sregs;

	ioctl(guest.cpu, KVM_GET_SREGS, &sregs);
	sregs.cr0 |= 1;
	sregs.ss = flat;
	sregs.cs = flat;
	sregs.cs.type = 11;
	ioctl(guest.cpu, KVM_SET_SREGS, &sregs);

	regs->rip = GUEST_CODE + (code - guest_start);
	regs->rflags = 0x3002;	/* IOPL 3 */
	regs->rsi = GUEST_TURNS;
	ioctl(guest.cpu, KVM_SET_REGS, regs);
}

/* Return all that the guest can read of the recorder, ORed together. */
static __u64 guest_peeks(void)
{
	bool amd = file_has("/proc/cpuinfo", "AuthenticAMD");
	struct kvm_regs regs = {
		.rax = 0x4300c0,	/* count instructions */
		.rcx = amd ? 0xc0010000 : 0x186,
		.rbx = amd ? 0xc0010004 : 0xc1,
		.rdi = amd ? 0xc0010301 : 0x1600,
	};
	bool refused;

	enter_ring(0, guest_start, &regs);
	if (!run_guest(KVM_EXIT_IO))
		return 0;

	ioctl(guest.cpu, KVM_GET_REGS, &regs);
	ASSERT_GE(regs.rbx, GUEST_TURNS, "the guest's counter");

	/* If KVM has no such register, it asks us.  The read then gives 0. */
	ASSERT_OK(user_syscall(__NR_ioctl, guest.cpu, KVM_RUN, 0), "run");
	refused = guest.run->exit_reason == KVM_EXIT_X86_RDMSR;
	if (refused) {
		guest.run->msr.data = 0;
		run_guest(KVM_EXIT_IO);
	}

	ioctl(guest.cpu, KVM_GET_REGS, &regs);
	return regs.rax | regs.rdx;
}

static bool guest_branches(void)
{
	struct kvm_regs regs = { };

	/* Let KVM finish the last OUT first. */
	guest.run->immediate_exit = 1;
	ioctl(guest.cpu, KVM_RUN, 0);
	guest.run->immediate_exit = 0;

	enter_ring(3, guest_loop, &regs);
	return run_guest(KVM_EXIT_IO);
}

#elif defined(__PPC64__)

/* OR all the slots into r20.  Start the guest's own BHRB, loop, and make a hypercall. */
asm(".pushsection .rodata; .balign 4\n"
"guest_start: li 20, 0\n"
"	.set slot, 0; .rept 32; mfbhrbe 4, slot; or 20, 20, 4; .set slot, slot + 1; .endr\n"
"guest_loop: li 4, 0; mtspr 786, 4; lis 4, 0x400; mtspr 795, 4; isync\n"
"1:	bdnz 1b; li 3, 0x7ff0; sc 1\n"
"guest_end: .popsection\n");

static bool prepare_vm(void)
{
	return true;
}

static bool prepare_cpu(void)
{
	struct kvm_enable_cap cap = { .cap = KVM_CAP_PPC_PAPR };

	return ASSERT_OK(ioctl(guest.cpu, KVM_ENABLE_CAP, &cap), "PAPR");
}

/* In 64-bit real mode, with the host's byte order. */
static bool run_from(const char *code, struct kvm_regs *regs)
{
	ioctl(guest.cpu, KVM_GET_REGS, regs);
	regs->pc = GUEST_CODE + (code - guest_start);
	regs->msr = 1ULL << 63 | 0x1000 | (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
	regs->ctr = GUEST_TURNS;
	ioctl(guest.cpu, KVM_SET_REGS, regs);

	return run_guest(KVM_EXIT_PAPR_HCALL);
}

/* Return all that the guest can read of the recorder, ORed together. */
static __u64 guest_peeks(void)
{
	struct kvm_regs regs;

	if (!run_from(guest_start, &regs) || ioctl(guest.cpu, KVM_GET_REGS, &regs))
		return 0;

	return regs.gpr[20];
}

static bool guest_branches(void)
{
	struct kvm_regs regs;

	return run_from(guest_loop, &regs);
}

#else

/* KVM hides the BRBE from guests, and stock Linux keeps it from recording them. */
asm(".pushsection .rodata; guest_start: guest_end: .popsection");

static bool prepare_vm(void) { return false; }
static bool prepare_cpu(void) { return false; }
static __u64 guest_peeks(void) { return 0; }
static bool guest_branches(void) { return false; }

#endif

static bool create_guest(void)
{
	struct kvm_userspace_memory_region region = { .memory_size = GUEST_MEMORY };

	guest.memory = mmap(NULL, GUEST_MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			    -1, 0);
	memcpy(guest.memory + GUEST_CODE, guest_start, guest_end - guest_start);
	region.userspace_addr = (unsigned long)guest.memory;

	guest.vm = ioctl(guest.kvm, KVM_CREATE_VM, 0);
	if (!ASSERT_OK_FD(guest.vm, "VM") || !prepare_vm() ||
	    !ASSERT_OK(ioctl(guest.vm, KVM_SET_USER_MEMORY_REGION, &region), "memory"))
		return false;

	guest.cpu = ioctl(guest.vm, KVM_CREATE_VCPU, 0);
	guest.run = mmap(NULL, sizeof(*guest.run), PROT_READ | PROT_WRITE, MAP_SHARED, guest.cpu,
			 0);
	return ASSERT_NEQ(guest.run, MAP_FAILED, "CPU") && prepare_cpu();
}

static void destroy_guest(void)
{
	munmap(guest.run, sizeof(*guest.run));
	munmap(guest.memory, GUEST_MEMORY);
	close(guest.cpu);
	close(guest.vm);
}

/* Drain @event.  How many of its samples have a branch of the guest? */
static int count_guest(struct event *event, int *samples)
{
	struct stack stack;
	int found = 0;

	for (*samples = 0; event_next(event, &stack) > 0; ++*samples) {
		bool any = false;

		for (int i = 0; i < stack.nr; i++)
			any |= in_guest(stack.entry[i].from);
		found += any;
	}

	return found;
}

static void host_hidden(void)
{
	DECLARE_EVENT(event);

	if (ASSERT_OK(event_open(&event, software_attr(PERF_COUNT_SW_DUMMY, 0, USER_ANY)), "open"))
		ASSERT_EQ(guest_peeks(), 0, "what the guest has read");
}

static void guest_hidden(void)
{
	int samples;
	DECLARE_EVENT(event);

	if (!ASSERT_OK(event_open(&event, tracepoint_attr("syscalls/sys_exit_ioctl", USER_ANY)),
		       "open"))
		return;

	for (int i = 0; i < ATTEMPTS && guest_branches(); i++)
		;

	ASSERT_EQ(count_guest(&event, &samples), 0, "samples with the guest's branches");
	ASSERT_GE(samples, ATTEMPTS, "samples");
}

/* This is how retsnoop turns the recorder on, and it does not exclude guests. */
static void guest_hidden_beside_counter(void)
{
	DECLARE_EVENT(counter);

	if (ASSERT_OK(event_open(&counter, cycles_attr(0, USER_ANY)), "open"))
		guest_hidden();
}

#ifdef __x86_64__
/* An event that samples guests still gets their branches, and it alone. */
static void guest_sampled(void)
{
	struct perf_event_attr attr = cycles_attr(100003, USER_ANY);
	int samples;
	DECLARE_EVENT(with);
	DECLARE_EVENT(without);

	if (!ASSERT_OK(event_open(&with, attr), "with guests"))
		return;

	attr.exclude_guest = 1;
	if (!ASSERT_OK(event_open(&without, attr), "without"))
		return;

	guest_hidden();
	ASSERT_EQ(count_guest(&without, &samples), 0, "samples that exclude guests");

	/* VM entry stops the older LBRs. */
	if (!file_has("/proc/cpuinfo", "GenuineIntel") || file_has("/proc/cpuinfo", " arch_lbr"))
		ASSERT_GT(count_guest(&with, &samples), 0, "samples that include them");
}
#endif

void serial_test_branch_guest(void)
{
	if (!branch_test_begin())
		return;

	guest.kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
	if (guest.kvm < 0 || guest_end - guest_start <= 0) {
		test__skip();
	} else {
		if (create_guest()) {
			RUN(host_hidden);
			RUN(guest_hidden);
			RUN(guest_hidden_beside_counter);
#ifdef __x86_64__
			RUN(guest_sampled);
#endif
		}
		destroy_guest();
	}

	close(guest.kvm);
	branch_teardown();
}
