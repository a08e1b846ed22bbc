# via: netlink
# errno: EINVAL
# file: net/ipv4/devinet.c
# line: if (ifm->ifa_prefixlen || ifm->ifa_flags || ifm->ifa_scope) {
explain detours dump
