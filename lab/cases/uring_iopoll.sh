# source: a public report, retold
# via: io_uring
# errno: EOPNOTSUPP
# file: io_uring/rw.c
# line: if (!(kiocb->ki_flags & IOCB_DIRECT) || !file->f_op->iopoll)
# span: 1
# also: io_uring/rw.c|if (ctx->flags & IORING_SETUP_IOPOLL) {
# The error arrives in a completion entry.
mkdir -p /root/uring_iopoll
dd if=/dev/zero of=/root/uring_iopoll/data bs=64k count=1 conv=fsync status=none
explain fio --name=poll --thread --filename=/root/uring_iopoll/data --ioengine=io_uring --hipri=1 --direct=0 --rw=read --bs=4k --size=4k --disk_util=0
