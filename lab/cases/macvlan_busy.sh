# source: a public report, retold
# via: netlink
# errno: EBUSY
# file: drivers/net/macvlan.c
# line: if (netdev_is_rx_handler_busy(dev))
# span: 1
# also: net/core/dev.c|return dev && rtnl_dereference(dev->rx_handler);
modprobe -a dummy bridge macvlan
ip link add mvbusy-br type bridge
ip link add mvbusy-port type dummy
ip link set mvbusy-port master mvbusy-br
explain ip link add link mvbusy-port name mvbusy0 type macvlan mode bridge
ip link del mvbusy-port
ip link del mvbusy-br
