# source: a public report, retold
# syscall: perf_event_open
# errno: EINVAL
# file: arch/x86/kernel/hw_breakpoint.c
# line: if (attr->bp_len == sizeof(long)) {
# span: 1
# perf stat shows the errno of perf_event_open() as an unsupported event.
explain perf stat -e mem:0x401000/1:x true
