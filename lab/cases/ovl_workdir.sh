# source: a public report, retold
# syscall: fsconfig mount
# errno: EINVAL
# file: fs/overlayfs/super.c
# line: if (upperpath->mnt != workpath->mnt) {
# span: 1
modprobe overlay
mkdir -p /root/ovl_workdir/{lower,work,disk,merged}
mount -t tmpfs disk /root/ovl_workdir/disk
mkdir /root/ovl_workdir/disk/upper
explain mount -t overlay -o lowerdir=/root/ovl_workdir/lower,upperdir=/root/ovl_workdir/disk/upper,workdir=/root/ovl_workdir/work overlay /root/ovl_workdir/merged
umount /root/ovl_workdir/disk
