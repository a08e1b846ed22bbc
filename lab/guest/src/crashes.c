// SPDX-License-Identifier: GPL-2.0
/*
 * Failures that LKDTM lacks, for test/oops: echo NAME >/sys/module/crashes/parameters/run
 */
#include <linux/console.h>
#include <linux/delay.h>
#include <linux/kdebug.h>
#include <linux/module.h>

#define WILD_ADDRESS	0x4140

static void (*no_function)(void);

/* Fill any recorder with the caller's own branches. */
static __always_inline void take_branches(void)
{
	int turns = 100;

	do {
		OPTIMIZER_HIDE_VAR(turns);
	} while (--turns);
}

/* A tail call leaves no trace on the stack.  Only x86's kernel is built with those. */
static noinline void calls_null(void)
{
	take_branches();
#ifdef CONFIG_PPC
	asm volatile("mtctr %0; bctr" : : "r" (READ_ONCE(no_function)) : "ctr");
#elif defined(CONFIG_ARM64)
	asm volatile("br %0" : : "r" (READ_ONCE(no_function)));
#else
	READ_ONCE(no_function)();
#endif
}

/* A recorder need not keep the top bits, and without them this is a function's address. */
static noinline void calls_poison(void)
{
	WRITE_ONCE(no_function, (void *)((unsigned long)calls_null ^ (0x6aUL << 56)));
	calls_null();
}

static noinline void overwrite(unsigned long *frame)
{
	unsigned long *slot = IS_ENABLED(CONFIG_PPC) ? (unsigned long *)frame[0] + 2 : frame + 1;

	WRITE_ONCE(*slot, WILD_ADDRESS);
}

static noinline void returns_wild(void)
{
	overwrite(__builtin_frame_address(0));
	take_branches();
}

static noinline void locks_console(void)
{
	console_lock();
	take_branches();
	WARN(true, "with the console locked\n");
	console_unlock();
}

static int faults_again(struct notifier_block *block, unsigned long event, void *args)
{
	static bool done;

	if (event == DIE_OOPS && !done) {
		done = true;
		WARN_ON(true);
	}

	return NOTIFY_DONE;
}

static struct notifier_block on_oops = { .notifier_call = faults_again };

static noinline void nests(void)
{
	register_die_notifier(&on_oops);
	calls_null();
}

/* The same instruction and stack each time, so that an earlier report could pass for this one. */
static noinline void warns(void)
{
	take_branches();
	WARN_ON(true);
}

static noinline void warns_early(void)
{
	WARN_ON(true);
}

#ifdef CONFIG_X86
static noinline void hits_int3(void)
{
	take_branches();
	asm volatile("int3; nop");
}

/* The lab's PAUSE takes time but no cycles, so LKDTM's loop never reaches perf's NMI watchdog. */
static noinline void locks_up(void)
{
	local_irq_disable();
	for (;;)
		asm volatile(".rept 400; nop; .endr");
}
#elif defined(CONFIG_PPC)
/* Not even the soft-NMI gets in, so only another CPU's system reset can report this. */
static noinline void locks_up(void)
{
	hard_irq_disable();
	for (;;)
		cpu_relax();
}
#endif

static const struct {
	const char *name;
	void (*run)(void);
} failures[] = {
	{ "null", calls_null },
	{ "poison", calls_poison },
	{ "return", returns_wild },
	{ "console", locks_console },
	{ "nested", nests },
	{ "warn", warns },
	{ "early", warns_early },
#ifdef CONFIG_X86
	{ "int3", hits_int3 },
	{ "lockup", locks_up },
#elif defined(CONFIG_PPC)
	{ "deaf", locks_up },
#endif
};

static int run(const char *name, const struct kernel_param *param)
{
	for (int i = 0; i < ARRAY_SIZE(failures); i++) {
		if (sysfs_streq(name, failures[i].name)) {
			/* A task that dies must not leave the parameters locked. */
			kernel_param_unlock(THIS_MODULE);
			no_function = NULL;
			failures[i].run();
			kernel_param_lock(THIS_MODULE);
			return 0;
		}
	}

	return -EINVAL;
}

module_param_call(run, run, NULL, NULL, 0200);

/* For test-capture: the seconds that the module takes to go live. */
static unsigned int pause;
module_param(pause, uint, 0);

static int __init start(void)
{
	ssleep(pause);
	return 0;
}
module_init(start);

static void __exit stop(void)
{
}
module_exit(stop);

MODULE_DESCRIPTION("Failures whose last branches are known");
MODULE_LICENSE("GPL");
