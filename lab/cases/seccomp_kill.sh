# signal: SIGSYS
# file: kernel/seccomp.c
# line: switch (action) {
# nth: 2
# also: kernel/seccomp.c|if (action != SECCOMP_RET_KILL_THREAD ||
explain detours forbidden
