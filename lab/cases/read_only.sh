# signal: SIGSEGV
# file: arch/x86/mm/fault.c
# line: if (unlikely(access_error(error_code, vma))) {
# also: arch/x86/mm/fault.c|if (unlikely(!(vma->vm_flags & VM_WRITE)))
explain detours read-only
