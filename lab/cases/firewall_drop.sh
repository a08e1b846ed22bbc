# syscall: write
# errno: EPERM
# file: net/netfilter/core.c
# line: switch (verdict & NF_VERDICT_MASK) {
# also: net/netfilter/core.c|if (ret == 0)
modprobe nf_tables
nft 'add table ip wall; add chain ip wall out { type filter hook output priority 0; }'
nft add rule ip wall out udp dport 5353 drop
explain bash -c 'echo >/dev/udp/127.0.0.1/5353'
nft delete table ip wall
