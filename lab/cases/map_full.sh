# source: a public report, retold
# syscall: bpf
# errno: E2BIG
# file: kernel/bpf/hashtab.c
# line: if (!l)
# span: 1
# nth: 2
mkdir -p /root/map_full
mount -t bpf bpf /root/map_full
bpftool map create /root/map_full/pids type hash key 4 value 4 entries 2 name pids
bpftool map update pinned /root/map_full/pids key 1 0 0 0 value 9 0 0 0
bpftool map update pinned /root/map_full/pids key 2 0 0 0 value 9 0 0 0
explain bpftool map update pinned /root/map_full/pids key 3 0 0 0 value 9 0 0 0
umount /root/map_full
