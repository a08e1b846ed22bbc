# source: a public report, retold
# via: netlink
# errno: EEXIST
# file: net/sched/sch_api.c
# line: if (n->nlmsg_flags & NLM_F_EXCL)
# span: 1
# also: net/sched/sch_api.c|if (cl == 0) {
modprobe -a dummy sch_htb
ip link add tcagain0 up type dummy
tc qdisc add dev tcagain0 root handle 3: htb
tc class add dev tcagain0 parent 3: classid 3:1 htb rate 5mbit
explain tc class add dev tcagain0 parent 3: classid 3:1 htb rate 8mbit
ip link del tcagain0
