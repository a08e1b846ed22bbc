# source: a public report, retold
# via: netlink
# errno: EBUSY
# file: net/netfilter/nf_tables_api.c
# line: if (use > 0) {
# span: 1
modprobe nf_tables
nft add table ip chain_busy
nft add chain ip chain_busy front
nft add chain ip chain_busy back
nft add rule ip chain_busy front jump back
explain nft delete chain ip chain_busy back
nft delete table ip chain_busy
