# source: a public report, retold
# syscall: mount
# errno: EPERM
# file: fs/namespace.c
# line: if (unlikely(mount_too_revealing(sb, &mnt_flags))) {
# span: 1
# also: fs/namespace.c|if (!is_empty_dir_inode(inode))
# also: fs/namespace.c|return !mnt_already_visible(ns, sb, new_mnt_flags);
# also: fs/namespace.c|if (!error && mount_too_revealing(sb, &mnt_flags))
mount --bind /dev/null /proc/timer_list
explain bwrap --unshare-user --unshare-pid --bind / / --proc /proc true
umount /proc/timer_list
