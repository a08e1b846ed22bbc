# source: a public report, retold
# syscall: bpf
# errno: EINVAL
# file: kernel/bpf/lpm_trie.c
# line: if (attr->max_entries == 0 ||
# span: 8
mkdir -p /root/lpm_flags
mount -t bpf bpf /root/lpm_flags
explain bpftool map create /root/lpm_flags/routes type lpm_trie key 8 value 4 entries 64 name routes
umount /root/lpm_flags
