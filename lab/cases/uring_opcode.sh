# via: io_uring
# errno: EINVAL
# file: io_uring/io_uring.c
# line: if (unlikely(req->opcode >= IORING_OP_LAST)) {
# also: io_uring/io_uring.c|if (unlikely(opcode >= IORING_OP_LAST)) {
explain detours operation
