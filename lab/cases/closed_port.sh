# via: socket
# errno: ECONNREFUSED
# file: net/ipv4/tcp_input.c
# line: err = ECONNREFUSED;
# With a timeout, Python connects without blocking and then reads SO_ERROR.
explain python3 -IS -c 'import _socket as s; c = s.socket(); c.settimeout(9); c.connect(("127.0.0.1", 9))'
