# syscall: rmdir
# errno: ENOTEMPTY
# file: fs/namei.c
# line: switch (type) {
mkdir -p /root/rmdir_parent/sub
explain rmdir /root/rmdir_parent/sub/..
