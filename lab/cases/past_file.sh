# signal: SIGBUS
# file: mm/filemap.c
# line: if (unlikely(index >= max_idx))
explain detours past-file
