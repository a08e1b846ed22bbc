# source: a public report, retold
# syscall: execve
# errno: ENOENT
# file: fs/namei.c
# line: if (unlikely(d_flags_negative(flags)))
# also: fs/namei.c|if (unlikely(!inode))
# The image has the program, but not its dynamic linker.
make-bundle /root/crun_interpreter
explain crun run --bundle /root/crun_interpreter crun_interpreter
