# signal: SIGSEGV
# file: arch/x86/mm/fault.c
# line: if (unlikely(!vma)) {
explain detours unmapped
