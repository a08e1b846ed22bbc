# syscall: getresuid
# errno: EFAULT
# file: kernel/sys.c
# line: retval = put_user(ruid, ruidp);
# also: kernel/sys.c|if (!retval) {
explain mistake getresuid
