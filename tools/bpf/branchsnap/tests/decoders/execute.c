// SPDX-License-Identifier: GPL-2.0
/*
 * Run random instructions on this CPU, real or emulated, and compare what they do with their
 * ops.  All that the ops leave known must be exact, which includes all that they do not write.
 *
 * A signal's context is a portable way to set and to read every register.  So each trial begins
 * in a signal handler, which returns into the instruction, and ends at the trap after that.
 *
 * Usage: execute TRIALS
 */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/decoders/decoders.h"
#include "tests/random.h"

#define EQUAL_TO_NEGATIVE	(FLAG_EQUAL | FLAG_LESS | FLAG_NEGATIVE)

/*
 * For each CPU:
 *	registers()	where a context keeps a general register, if a trial may change it
 *	shuffle_flags()	give a context random condition codes
 *	flags_in()	those as a register's FLAG_*, and the @mask of the ones that are used
 *	invent()	a random instruction that leaves the process able to go on
 */
#if defined(__x86_64__)

#define ARCH		ARCH_X86
#define TRAP		"\x0f\x0b"
#define PC		gregs[REG_RIP]

static __u64 *registers(mcontext_t *context, int number)
{
	static const int places[] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15
	};

	return number < 16 ? (__u64 *)&context->gregs[places[number]] : NULL;
}

static void shuffle_flags(mcontext_t *context)
{
	context->gregs[REG_EFL] = 0x202 | (lrand48() & 0x8c1);
}

static int flags_in(mcontext_t *context, int number, int *mask)
{
	int all = context->gregs[REG_EFL];

	*mask = number == REG_FLAGS ? EQUAL_TO_NEGATIVE :
		number == REG_CARRY ? FLAG_BELOW | FLAG_EQUAL : 0;
	return (all & 0x40 ? FLAG_EQUAL : 0) | (all & 1 ? FLAG_BELOW : 0) |
	       (all & 0x80 ? FLAG_NEGATIVE : 0) | (!(all & 0x80) != !(all & 0x800) ? FLAG_LESS : 0);
}

static bool invent(__u8 *code)
{
	__u8 *p = code;
	bool escaped = chance(40);

	for (int i = 0; i < MAX_INSN_SIZE; i++)
		code[i] = chance(50) && i > 3 ? -roll(2) : roll(256);

	if (chance(10)) {
		*p = 0xc4;
		p[1] = (p[1] & 0xe0) | (1 + roll(3));
		p[3] |= chance(50) ? 0xf0 : 0;
		return true;
	}

	if (chance(25))
		*p++ = chance(60) ? 0x66 : 0xf2 + roll(2);
	if (chance(60))
		*p++ = 0x40 + roll(16);
	if (escaped)
		*p++ = 0x0f;
	*p = roll(256);

	/* Keep off segments, descriptor tables, POPF, repeats and further prefixes. */
	if (escaped)
		return *p > 1 && *p != 0xa1 && *p != 0xa9 && *p != 0xae;
	return *p != 0x8e && *p != 0x9d && *p != 0x0f && (*p & 0xf0) != 0x40 &&
	       (*p & 0xe7) != 0x26 && (*p & 0xfc) != 0x64 && (*p & 0xfc) != 0xf0 &&
	       (*p < 0xa4 || *p > 0xaf || p == code);
}

#elif defined(__aarch64__)

#define ARCH		ARCH_ARM64
#define TRAP		"\0\0\0\0"
#define PC		pc

static __u64 *registers(mcontext_t *context, int number)
{
	return number < 31 ? &context->regs[number] : &context->sp;
}

static void shuffle_flags(mcontext_t *context)
{
	context->pstate = (__u64)roll(16) << 28;
}

/* The unsigned conditions are "below" and "below or equal", so the second hides EQUAL. */
static int flags_in(mcontext_t *context, int number, int *mask)
{
	int all = context->pstate >> 28;

	*mask = number == REG_FLAGS ? EQUAL_TO_NEGATIVE :
		number == REG_CARRY ? FLAG_BELOW | (all & 2 ? FLAG_EQUAL : 0) : 0;
	return (all & 4 ? FLAG_EQUAL : 0) | (all & 2 ? 0 : FLAG_BELOW) |
	       (all & 8 ? FLAG_NEGATIVE : 0) | (!(all & 8) != !(all & 1) ? FLAG_LESS : 0);
}

static bool invent(__u8 *code)
{
	__u32 word = mrand48();
	__u32 d = word & 31, n = word >> 5 & 31;

	/* Many instructions need these fields to be clear. */
	if (chance(30))
		word &= ~0xfc00;
	if (chance(20))
		word &= ~0xc00000;
	memcpy(code, &word, sizeof(word));

	/* Keep off system registers, and accesses that the manual calls unpredictable. */
	if ((word & 0x0a000000) == 0x08000000)
		return d != n && d != (word >> 10 & 31) && n != (word >> 10 & 31);
	return word >> 24 != 0xd5;
}

#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)

#define ARCH		ARCH_POWERPC
#define TRAP		"\0\0\0\0"
#define PC		gp_regs[32]
#define XER		gp_regs[37]
#define CR		gp_regs[38]

/* The C library needs r13. */
static __u64 *registers(mcontext_t *context, int number)
{
	return number == 13 ? NULL : (__u64 *)&context->gp_regs[number];
}

static void shuffle_flags(mcontext_t *context)
{
	context->XER = roll(2) << 29;
	context->CR = 0;
	for (int i = 0; i < 8; i++)
		context->CR = context->CR << 4 | 2 << roll(3);
}

static int flags_in(mcontext_t *context, int number, int *mask)
{
	int field;

	*mask = number == REG_CARRY ? FLAG_BELOW : FLAG_LESS | FLAG_EQUAL;
	if (number == REG_CARRY)
		return context->XER >> 29 & 1 ? 0 : FLAG_BELOW;

	field = context->CR >> 4 * (REG_FLAGS + 7 - number);
	return (field & 8 ? FLAG_LESS : 0) | (field & 2 ? FLAG_EQUAL : 0);
}

static bool invent(__u8 *code)
{
	__u32 words[] = { mrand48(), mrand48() }, *word = words;

	if (chance(85))
		*word = (*word & ones(26)) | 31 << 26;
	if (chance(30))
		*word &= ~0xf801;
	if (*word >> 26 == 1)
		*word++ &= 0x06000000;
	memcpy(code, words, sizeof(words));

	/* Keep off r13 and special registers, and off updates of the register that is loaded. */
	return (*word >> 21 & 31) != 13 && (*word >> 16 & 31) != 13 && (*word >> 11 & 31) != 13 &&
	       (*word >> 21 & 31) != (*word >> 16 & 31) && (*word & 0xfc0006be) != 0x7c0002a6;
}

#else
#error "this CPU has no decoder"
#endif

static struct {
	__u8 *code, *memory;
	struct insn insn;
	struct model model;
	long wanted, done, wrong;
} trial;

/* Numbers at which carries and overflows happen, errnos, and any others. */
static __u64 random_value(void)
{
	switch (roll(4)) {
	case 0:
		return roll(5) - 2;
	case 1:
		return (1ULL << ((8 << roll(4)) - roll(2)) % 64) - roll(2);
	case 2:
		return chance(50) ? -(__u64)roll(70) : (__u32)(roll(140) - 70);
	default:
		return (__u64)mrand48() << 32 ^ mrand48();
	}
}

/* Point the register of a followed address into the model's memory. */
static void aim(mcontext_t *context, struct operand operand)
{
	__u64 middle = trial.model.base + MODEL_MEMORY / 2;

	if (operand.kind == MEMORY)
		*registers(context, operand.reg) = middle - operand.number;
}

static void begin(mcontext_t *context)
{
	const struct arch *arch = arch_with(ARCH);
	struct model *model = &trial.model;
	struct insn *insn = &trial.insn;
	__u8 code[MAX_INSN_SIZE];
	int mask;

	while (!invent(code) || !decode(arch, insn, 0, code, sizeof(code)) || insn->opaque ||
	       insn->flow != FLOW_NEXT)
		;
	memcpy(mempcpy(trial.code, code, insn->size), TRAP, sizeof(TRAP));
	__builtin___clear_cache((char *)trial.code, (char *)trial.code + 2 * MAX_INSN_SIZE);
	context->PC = (__u64)trial.code;

	shuffle_flags(context);
	for (int i = 0; i < REG_FLAGS; i++)
		if (registers(context, i))
			*registers(context, i) = random_value();
	for (int i = 0; i < insn->nr_ops; i++) {
		aim(context, insn->ops[i].to);
		aim(context, insn->ops[i].a);
		aim(context, insn->ops[i].b);
	}

	for (int i = 0; i < REG_SCRATCH; i++) {
		model->known[i] = i >= REG_FLAGS || registers(context, i);
		if (model->known[i])
			model->values[i] = i < REG_FLAGS ? *registers(context, i) :
					   (__u64)flags_in(context, i, &mask);
	}

	for (int i = -16; i < 16; i++)
		trial.memory[MODEL_MEMORY / 2 + i] = roll(256);
	memcpy(model->memory, trial.memory, MODEL_MEMORY);
	memset(model->stale, 0, MODEL_MEMORY);
	model_run(model, insn);
}

/* Return: the register in which the model is wrong, NR_REGS for memory, or -1. */
static int find_fault(mcontext_t *context)
{
	const struct model *model = &trial.model;
	int mask;

	for (int i = 0; i < REG_FLAGS; i++)
		if (model->known[i] && model->values[i] != *registers(context, i))
			return i;

	for (int i = REG_FLAGS; i < REG_SCRATCH; i++) {
		int flags = flags_in(context, i, &mask);

		if (model->known[i] && (model->values[i] ^ flags) & mask)
			return i;
	}

	/* A store to an address that is not followed may land anywhere. */
	for (int i = 0; i < trial.insn.nr_ops; i++)
		if (trial.insn.ops[i].to.kind == ANYTHING)
			return -1;

	for (int i = MODEL_MEMORY / 2 - 128; i < MODEL_MEMORY / 2 + 128; i++)
		if (!model->stale[i] && model->memory[i] != trial.memory[i])
			return NR_REGS;

	return -1;
}

/* An instruction that has faulted, or that this CPU lacks, proves nothing. */
static void on_signal(int signal, siginfo_t *info, void *data)
{
	mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;

	if (signal == SIGILL && (__u64)context->PC == (__u64)trial.code + trial.insn.size) {
		int fault = find_fault(context);

		trial.done++;
		if (fault >= 0 && trial.wrong++ < 20) {
			for (int i = 0; i < trial.insn.size; i++)
				printf("%02x ", trial.code[i]);
			if (fault == NR_REGS)
				printf("is wrong in memory\n");
			else
				printf("is wrong in register %d\n", fault);
		}
	}

	if (trial.done >= trial.wanted) {
		printf("%ld instructions run, %ld wrong\n", trial.done, trial.wrong);
		exit(!!trial.wrong);
	}

	begin(context);
}

/* Far from all else, so that no address made of two random values reaches the program's own. */
static void *map(__u64 addr, int protection)
{
	void *pages = mmap((void *)addr, MODEL_MEMORY, protection, MAP_PRIVATE | MAP_ANON, -1, 0);

	return must(pages == MAP_FAILED ? NULL : pages);
}

int main(int argc, char **argv)
{
	static const int signals[] = { SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP };
	static char room[1 << 18];
	struct sigaction action = {
		.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK
	};
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };

	seed_random(1, 0);
	trial.wanted = argc > 1 ? atol(argv[1]) : 1;
	trial.code = map(0x135700000000, PROT_READ | PROT_WRITE | PROT_EXEC);
	trial.memory = map(0x246800000000, PROT_READ | PROT_WRITE);
	trial.model.base = (__u64)trial.memory;

	sigaltstack(&stack, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);

	return raise(SIGILL);
}
