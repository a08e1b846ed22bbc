# via: io_uring
# errno: ENOSPC
# file: drivers/char/mem.c
# line: return -ENOSPC;
explain detours worker
