// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel code with known branches, for the tests of the branch recorder.
 */
#include <linux/annotate.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/delay.h>
#include <linux/error-injection.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/uaccess.h>

#include "bpf_test_branches.h"

#define CREATE_TRACE_POINTS
#include "bpf_test_branches_events.h"

#define DECLARE_PATH(name)	extern struct branch_path name

DECLARE_PATH(bpf_branches_caller_path);
DECLARE_PATH(bpf_branches_target_path);
DECLARE_PATH(bpf_branches_tracer_path);

/* Weak, so that the compiler neither clones these functions nor optimizes their calls away. */
__bpf_hook_start();

__weak noinline notrace void bpf_branches_leaf(void)
{
	barrier();
}

__weak noinline int bpf_branches_target(int ret)
{
	FILL_RECORDER();
	bpf_branches_leaf();
	TAKE_PATH(bpf_branches_target_path);
	return ret;
}
ALLOW_ERROR_INJECTION(bpf_branches_target, ERRNO);

__weak noinline int bpf_branches_caller(void)
{
	int ret;

	FILL_RECORDER();
	TAKE_PATH(bpf_branches_caller_path);
	ret = bpf_branches_target(0);
	barrier();	/* no tail call */
	return ret;
}

__weak noinline int bpf_branches_tracer(void)
{
	FILL_RECORDER();
	TAKE_PATH(bpf_branches_tracer_path);
	trace_bpf_branches_event(0);
	return 0;
}

__weak noinline int bpf_branches_inner(void)
{
	return 0;
}

__weak noinline void bpf_branches_spin(void)
{
	for (int i = 0; i < 500000; i++)
		barrier();
}

__bpf_hook_end();

struct errand {
	int			(*func)(void);
	struct irq_work		irq;
	struct tasklet_struct	softirq;
	bool			done;
};

static void run_errand(struct errand *errand)
{
	errand->func();
	WRITE_ONCE(errand->done, true);
}

static void errand_in_irq(struct irq_work *work)
{
	run_errand(container_of(work, struct errand, irq));
}

static void errand_in_softirq(struct tasklet_struct *tasklet)
{
	run_errand(container_of(tasklet, struct errand, softirq));
}

/* Run @func on this CPU in @context, and wait until it has finished. */
static int call_in(enum branches_context context, int (*func)(void))
{
	struct errand errand = { .func = func, .irq = IRQ_WORK_INIT_HARD(errand_in_irq) };

	switch (context) {
	case BRANCHES_IN_TASK:
		return func();
	case BRANCHES_IN_SOFTIRQ:
		tasklet_setup(&errand.softirq, errand_in_softirq);
		local_bh_disable();
		tasklet_schedule(&errand.softirq);
		local_bh_enable();
		while (!READ_ONCE(errand.done))
			cpu_relax();
		tasklet_unlock_spin_wait(&errand.softirq);
		return 0;
	case BRANCHES_IN_IRQ:
		irq_work_queue(&errand.irq);
		while (irq_work_is_busy(&errand.irq))
			cpu_relax();
		return 0;
	}

	return -EINVAL;
}

__bpf_kfunc_start_defs();

__bpf_kfunc void bpf_branches_act(int action)
{
	switch (action) {
	case BRANCHES_CALL_INNER:
		call_in(BRANCHES_IN_TASK, bpf_branches_inner);
		break;
	case BRANCHES_CALL_INNER_IN_SOFTIRQ:
		call_in(BRANCHES_IN_SOFTIRQ, bpf_branches_inner);
		break;
	case BRANCHES_CALL_INNER_IN_IRQ:
		call_in(BRANCHES_IN_IRQ, bpf_branches_inner);
		break;
	case BRANCHES_TRACE_INNER:
		trace_bpf_branches_inner_event(0);
		break;
	case BRANCHES_TRACE_AGAIN:
		bpf_branches_tracer();
		break;
	case BRANCHES_SPIN:
		bpf_branches_spin();
		break;
	}
}

__bpf_kfunc void bpf_branches_sleep(void)
{
	unsigned long switches = current->nvcsw;

	/* On a slow kernel, the timer can expire before the task has been switched out. */
	while (current->nvcsw == switches)
		usleep_range(500, 1000);
}

/* Are interrupts masked, and PMIs too where they can be? */
__bpf_kfunc bool bpf_branches_masked(void)
{
#ifdef CONFIG_PPC_BOOK3S_64
	return irq_soft_mask_return() == IRQS_ALL_DISABLED;
#else
	return irqs_disabled();
#endif
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(branches_kfunc_ids)
BTF_ID_FLAGS(func, bpf_branches_act)
BTF_ID_FLAGS(func, bpf_branches_sleep, KF_SLEEPABLE)
BTF_ID_FLAGS(func, bpf_branches_masked)
BTF_KFUNCS_END(branches_kfunc_ids)

static const struct btf_kfunc_id_set branches_kfunc_set = {
	.owner	= THIS_MODULE,
	.set	= &branches_kfunc_ids,
};

static void note_depth(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	u64 *deepest = event->overflow_handler_context;

	if (data->sample_flags & PERF_SAMPLE_BRANCH_STACK)
		*deepest = max(*deepest, data->br_stack->nr);
}

static long sample_kernel_counter(void)
{
	struct perf_event_attr attr = {
		.size			= sizeof(attr),
		.type			= PERF_TYPE_HARDWARE,
		.config			= PERF_COUNT_HW_CPU_CYCLES,
		.sample_period		= 100000,
		.sample_type		= PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type	= PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL,
	};
	struct perf_event *event;
	u64 deepest = 0;

	event = perf_event_create_kernel_counter(&attr, -1, current, note_depth, &deepest);
	if (IS_ERR(event))
		return PTR_ERR(event);

	bpf_branches_spin();
	perf_event_release_kernel(event);
	return deepest;
}

/* A task that migrates inside a probe must not return with the old CPU's per-CPU pointer. */
static long call_and_check_cpu(void)
{
	struct task_struct *task;

	WRITE_ONCE(task, current);
	bpf_branches_caller();

	return raw_smp_processor_id() == task_cpu(task) ? 0 : -EXDEV;
}

/* A probe must leave interrupts off.  On Power, MSR[EE] must also agree with the PACA. */
static long call_and_check_mask(void)
{
	guard(irqsave)();

	bpf_branches_caller();
#ifdef CONFIG_PPC_BOOK3S_64
	if ((READ_ONCE(local_paca->irq_happened) & PACA_IRQ_HARD_DIS) && (mfmsr() & MSR_EE))
		return -EXDEV;
#endif
	return irqs_disabled() ? 0 : -EXDEV;
}

static long branches_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct branches_layout layout;

	switch (cmd) {
	case BRANCHES_LAYOUT:
		layout.caller = bpf_branches_caller_path;
		layout.target = bpf_branches_target_path;
		layout.tracer = bpf_branches_tracer_path;
		return copy_to_user((void __user *)arg, &layout, sizeof(layout)) ? -EFAULT : 0;
	case BRANCHES_CALL:
		return call_in(arg, bpf_branches_caller);
	case BRANCHES_TRACE:
		return bpf_branches_tracer();
	case BRANCHES_COUNTER:
		return sample_kernel_counter();
	case BRANCHES_CHECK_CPU:
		return call_and_check_cpu();
	case BRANCHES_CHECK_MASK:
		return call_and_check_mask();
	}

	return -ENOTTY;
}

static vm_fault_t branches_fault(struct vm_fault *vmf)
{
	vmf->page = alloc_page(GFP_KERNEL | __GFP_ZERO);

	return vmf->page ? VM_FAULT_MAJOR : VM_FAULT_OOM;
}

static const struct vm_operations_struct branches_vm_ops = {
	.fault	= branches_fault,
};

static int branches_mmap(struct file *file, struct vm_area_struct *vma)
{
	vma->vm_ops = &branches_vm_ops;
	return 0;
}

static const struct file_operations branches_fops = {
	.owner		= THIS_MODULE,
	.mmap		= branches_mmap,
	.unlocked_ioctl	= branches_ioctl,
};

static struct miscdevice branches_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "bpf_test_branches",
	.fops	= &branches_fops,
};

static int __init branches_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, &branches_kfunc_set) ?:
	       register_btf_kfunc_id_set(BPF_PROG_TYPE_KPROBE, &branches_kfunc_set) ?:
	       misc_register(&branches_device);
}
module_init(branches_init);

static void __exit branches_exit(void)
{
	misc_deregister(&branches_device);
}
module_exit(branches_exit);

MODULE_DESCRIPTION("Known branches for the BPF selftests");
MODULE_LICENSE("GPL");
