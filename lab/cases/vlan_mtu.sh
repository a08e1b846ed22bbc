# source: a public report, retold
# via: netlink
# errno: EINVAL
# file: net/8021q/vlan_netlink.c
# line: else if (dev->mtu > max_mtu)
# span: 1
# ignore: prctl
modprobe -a dummy 8021q
ip link add vlanmtu0 mtu 1420 type dummy
explain ip link add link vlanmtu0 name vlanmtu0.30 mtu 1500 type vlan id 30
ip link del vlanmtu0
