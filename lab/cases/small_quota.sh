# source: a public report, retold
# syscall: write
# errno: EINVAL
# file: kernel/sched/core.c
# line: if (quota_us < min_bw_quota_period_us ||
# span: 2
# also: kernel/sched/core.c|if (quota < min_cfs_quota_period || period < min_cfs_quota_period)
# The report used cgroup v1, whose file reaches the same check.
mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small_quota
explain bash -c 'echo 700 100000 >/sys/fs/cgroup/small_quota/cpu.max'
rmdir /sys/fs/cgroup/small_quota
