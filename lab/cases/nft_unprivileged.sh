# via: netlink
# errno: EPERM
# file: net/netfilter/nfnetlink.c
# line: if (!netlink_net_capable(skb, CAP_NET_ADMIN)) {
modprobe nf_tables
explain setpriv --bounding-set -net_admin nft add table ip unprivileged
