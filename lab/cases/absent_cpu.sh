# source: a public report, retold
# syscall: sched_setaffinity
# errno: EINVAL
# file: kernel/sched/core.c
# line: if (dest_cpu >= nr_cpu_ids) {
# span: 1
explain taskset -c 3 true
