# syscall: openat
# errno: EACCES
# file: security/apparmor/file.c
# line: if (request & ~perms->allow)
mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
cp /usr/bin/cat /root/confined
echo 'profile reader /root/confined { /usr/** mr, /etc/ld.so.cache r, /root/** mrw, }' >/root/reader
apparmor_parser -qKr /root/reader 2>/dev/null
explain /root/confined /etc/passwd
apparmor_parser -qKR /root/reader 2>/dev/null
