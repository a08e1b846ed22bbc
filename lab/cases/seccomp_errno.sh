# via: seccomp
# errno: EPERM
# file: kernel/seccomp.c
# line: switch (action) {
# nth: 2
explain detours refused
