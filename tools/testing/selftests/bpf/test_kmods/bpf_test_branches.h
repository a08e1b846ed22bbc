/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Known branches, and the interface of the module that takes them.
 */
#ifndef _BPF_TEST_BRANCHES_H
#define _BPF_TEST_BRANCHES_H

/* The deepest recorder that the tests have room for. */
#define MAX_DEPTH	64

struct branch {
	__u64 from, to;
};

/*
 * A path is three branches at known addresses, its hops, which a test looks for in the
 * recorder: a jump, a conditional branch and a jump, with no other branch in between.
 */
#define PATH_HOPS	3

struct branch_path {
	struct branch hop[PATH_HOPS];
};

#define PATH_TABLE(name)						\
	".pushsection .data\n"						\
	".balign 8\n"							\
	".globl " #name "\n"						\
	#name ": .quad 1b, 2b, 3b, 4b, 5b, 6b\n"			\
	".popsection\n"

/* objtool would take each address in PATH_TABLE() for an indirect branch's target without ENDBR. */
#ifdef ANNOTATE_NOENDBR
#define HOP(label)	#label ": " ANNOTATE_NOENDBR "\n"
#else
#define HOP(label)	#label ": "
#endif

/*
 * TAKE_PATH() takes a path, and defines the struct branch_path @name with its addresses.
 * FILL_RECORDER() takes more branches than the recorder holds.
 */
#if defined(__x86_64__)
#define PATH_CODE	HOP(1) "jmp 2f; nop;" HOP(2) "xor %%ecx, %%ecx;" HOP(3) "jz 4f; nop;" \
			HOP(4) "nop;" HOP(5) "jmp 6f; nop;" HOP(6) "\n"
#define FILL_CODE	"mov $40, %%ecx; 1: dec %%ecx; jnz 1b"
#define PATH_CLOBBERS	"rcx", "cc", "memory"
#elif defined(__PPC64__)
#define PATH_CODE	"1: b 2f; nop; 2: cmpw 1, 1; 3: beq 4f; nop; 4: nop; 5: b 6f; nop; 6:\n"
#define FILL_CODE	"li 9, 40; mtctr 9; 1: bdnz 1b"
#define PATH_CLOBBERS	"r9", "ctr", "cr0", "memory"
#elif defined(__aarch64__)
#define PATH_CODE	"1: b 2f; nop; 2: nop; 3: cbz xzr, 4f; nop; 4: nop; 5: b 6f; nop; 6:\n"
#define FILL_CODE	"mov x9, 72; 1: sub x9, x9, 1; cbnz x9, 1b"
#define PATH_CLOBBERS	"x9", "memory"
#else
/* The tests skip on an architecture that has no path here. */
#define PATH_CODE	"1: 2: 3: 4: 5: 6:\n"
#define FILL_CODE	""
#define PATH_CLOBBERS	"memory"
#endif

#define TAKE_PATH(name)	({ asm volatile(PATH_CODE PATH_TABLE(name) : : : PATH_CLOBBERS); })
#define FILL_RECORDER()	({ asm volatile(FILL_CODE : : : PATH_CLOBBERS); })

struct branches_layout {
	struct branch_path caller;	/* ends just before the call of bpf_branches_target() */
	struct branch_path target;	/* ends just before that function returns */
	struct branch_path tracer;	/* ends just before the tracepoint */
};

enum branches_context {
	BRANCHES_IN_TASK,
	BRANCHES_IN_SOFTIRQ,
	BRANCHES_IN_IRQ,
};

/* What a program can do through bpf_branches_act(). */
enum branches_action {
	BRANCHES_NOTHING,
	BRANCHES_CALL_INNER,
	BRANCHES_CALL_INNER_IN_SOFTIRQ,
	BRANCHES_CALL_INNER_IN_IRQ,
	BRANCHES_TRACE_INNER,
	BRANCHES_TRACE_AGAIN,
	BRANCHES_SPIN,			/* for a millisecond */
};

#ifdef __bpf__
__ksym void bpf_branches_act(int action);
__ksym void bpf_branches_sleep(void);
__ksym bool bpf_branches_masked(void);
#endif

/* What a program's call of the helper gave. */
struct snapshot {
	__u64 entries[MAX_DEPTH][3];
	long result;
};

/* The ioctls of /dev/bpf_test_branches */
#define BRANCHES_LAYOUT		0x4200	/* fill a struct branches_layout */
#define BRANCHES_CALL		0x4201	/* call the target in a branches_context */
#define BRANCHES_TRACE		0x4202	/* hit the tracepoint */
#define BRANCHES_COUNTER	0x4203	/* sample a kernel counter; return its deepest stack */
#define BRANCHES_CHECK_CPU	0x4204	/* call the target; -EXDEV if the CPU number is stale */
#define BRANCHES_CHECK_MASK	0x4205	/* call it with IRQs off; -EXDEV if they come back on */

#endif /* _BPF_TEST_BRANCHES_H */
