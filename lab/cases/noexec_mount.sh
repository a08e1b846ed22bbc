# source: tried as a new user would
# syscall: execve
# errno: EACCES
# file: fs/exec.c
# line: return (path->mnt->mnt_flags & MNT_NOEXEC) ||
# span: 1
# also: fs/namei.c|if ((acc_mode & MAY_EXEC) && path_noexec(path))
mkdir -p /root/noexec_mount
mount -t tmpfs -o noexec none /root/noexec_mount
cp /bin/true /root/noexec_mount/true
explain env /root/noexec_mount/true
umount /root/noexec_mount
