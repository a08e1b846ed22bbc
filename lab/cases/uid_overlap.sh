# source: a public report, retold
# syscall: write
# errno: EINVAL
# file: kernel/user_namespace.c
# line: if (mappings_overlap(&new_map, &extent))
# span: 1
# also: kernel/user_namespace.c|if ((prev_upper_first <= upper_last) &&
# also: kernel/user_namespace.c|(prev_upper_last >= upper_first))
mkdir -p /root/uid_overlap
printf '0 200000 65536\n1000 1000 1\n' >/root/uid_overlap/map
unshare --user sleep 3600 &
uid_overlap_pid=$!
for _ in $(seq 100); do
	[ "$(readlink /proc/$uid_overlap_pid/ns/user)" != "$(readlink /proc/self/ns/user)" ] && break
	sleep 0.1
done
explain dd if=/root/uid_overlap/map of=/proc/$uid_overlap_pid/uid_map conv=notrunc status=none
kill $uid_overlap_pid
wait $uid_overlap_pid 2>/dev/null
