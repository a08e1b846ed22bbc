// SPDX-License-Identifier: GPL-2.0
/*
 * kernel.oops_branches: keeping each CPU's branch recorder on standby.
 */
#include <linux/cpuhotplug.h>
#include <linux/perf_branch_oops.h>
#include <linux/sysctl.h>

#include "branch.h"
#include "branch_keep.h"

#define PERF_BRANCH_STANDBY_FILTER \
	(PERF_BRANCH_STANDBY | PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL)

/* While it is on, the hotplug state that takes each CPU's part. */
static int perf_branch_standby_state;
static int sysctl_oops_branches;
static DEFINE_MUTEX(perf_branch_standby_mutex);

/* This mutex nests inside perf's and the hotplug lock, so it cannot be the one above. */
static DEFINE_MUTEX(perf_branch_rivals_mutex);
static unsigned int perf_branch_rivals;
static DEFINE_PER_CPU(bool, perf_branch_stands_by);

static void perf_branch_update_standby(void *unused)
{
	bool on = __this_cpu_read(perf_branch_stands_by) && !READ_ONCE(perf_branch_rivals);

	__this_cpu_write(perf_branch_cpu.standby, on ? PERF_BRANCH_STANDBY_FILTER : 0);
	perf_branch_reprogram();
}

static bool perf_branch_cpu_stands_by(int cpu, void *unused)
{
	return READ_ONCE(per_cpu(perf_branch_stands_by, cpu));
}

/**
 * perf_branch_count_rivals - count the users of hardware that cannot run beside the recorder
 * @delta: 1 before such a user starts, and -1 after it has stopped
 *
 * Context: may sleep.  While there is a rival, no CPU's recorder is on standby.
 */
void perf_branch_count_rivals(int delta)
{
	guard(mutex)(&perf_branch_rivals_mutex);

	WRITE_ONCE(perf_branch_rivals, perf_branch_rivals + delta);
	smp_mb(); /* pairs with perf_branch_stand_by() */
	if (perf_branch_rivals == max(delta, 0))
		on_each_cpu_cond(perf_branch_cpu_stands_by, perf_branch_update_standby, NULL, true);
}

static int perf_branch_stand_by(bool on)
{
	guard(irqsave)();

	__this_cpu_write(perf_branch_stands_by, on);
	smp_mb(); /* either we see a new rival, or it sees this */
	perf_branch_update_standby(NULL);
	return 0;
}

static int perf_branch_standby_online(unsigned int cpu)
{
	return perf_branch_stand_by(true);
}

static int perf_branch_standby_offline(unsigned int cpu)
{
	return perf_branch_stand_by(false);
}

void __weak arch_perf_branch_set_keeping(bool on)
{
}

static int perf_branch_standby_enable(void)
{
	int ret;

	if (!perf_recorder->read || !perf_recorder->reserve)
		return -EOPNOTSUPP;

	ret = perf_recorder->reserve(PERF_BRANCH_STANDBY_FILTER, -1) ?: perf_branch_start_keeping();
	if (ret)
		return ret;

	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/branch:standby",
				perf_branch_standby_online, perf_branch_standby_offline);
	if (ret < 0)
		return ret;

	perf_branch_standby_state = ret;
	arch_perf_branch_set_keeping(true);
	static_branch_enable(&perf_branch_oops);
	return 0;
}

static int perf_branch_set_standby(bool on)
{
	if (on)
		return perf_branch_standby_state ? 0 : perf_branch_standby_enable();

	if (perf_branch_standby_state) {
		static_branch_disable(&perf_branch_oops);
		arch_perf_branch_set_keeping(false);
		cpuhp_remove_state(perf_branch_standby_state);
		perf_branch_standby_state = 0;
	}

	return 0;
}

static int perf_branch_standby_sysctl(const struct ctl_table *table, int write, void *buffer,
				      size_t *size, loff_t *pos)
{
	int err;

	guard(mutex)(&perf_branch_standby_mutex);

	err = proc_dointvec_minmax(table, write, buffer, size, pos);
	if (!err && write)
		err = perf_branch_set_standby(sysctl_oops_branches);

	sysctl_oops_branches = static_key_enabled(&perf_branch_oops);
	return err;
}

static const struct ctl_table perf_branch_standby_sysctls[] = {
	{
		.procname	= "oops_branches",
		.data		= &sysctl_oops_branches,
		.maxlen		= sizeof(sysctl_oops_branches),
		.mode		= 0644,
		.proc_handler	= perf_branch_standby_sysctl,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	},
};

static bool oops_branches __initdata;
core_param(oops_branches, oops_branches, bool, 0);

/* Most recorders are registered by now, in time for the drivers' bugs. */
static int __init perf_branch_standby_early(void)
{
	perf_branch_set_standby(oops_branches);
	return 0;
}
core_initcall(perf_branch_standby_early);

/* arm64's is a device's. */
static int __init perf_branch_standby_late(void)
{
	int err = perf_branch_set_standby(oops_branches);

	if (err == -EOPNOTSUPP)
		pr_warn("oops_branches: ignored, as this CPU cannot record the kernel's branches\n");
	else if (err)
		pr_warn("oops_branches: ignored, with error %d\n", err);

	sysctl_oops_branches = static_key_enabled(&perf_branch_oops);
	register_sysctl_init("kernel", perf_branch_standby_sysctls);
	return 0;
}
late_initcall_sync(perf_branch_standby_late);
