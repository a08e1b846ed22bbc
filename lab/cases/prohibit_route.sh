# syscall: connect
# errno: EACCES
# file: net/ipv4/fib_trie.c
# line: if (unlikely(err < 0)) {
ip route add prohibit 198.51.100.0/24
explain bash -c ': </dev/tcp/198.51.100.7/80'
ip route del prohibit 198.51.100.0/24
