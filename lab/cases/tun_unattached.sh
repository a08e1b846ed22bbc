# source: tried as a new user would
# syscall: ioctl
# errno: EBADFD
# file: drivers/net/tun.c
# line: if (!tun)
# span: 1
# nth: 6
# The request is TUNSETPERSIST, on a descriptor that has no device yet.
modprobe tun
explain python3 -IS -c 'import fcntl, os; fcntl.ioctl(os.open("/dev/net/tun", os.O_RDWR), 0x400454cb, 1)'
