i386_system_ss.add(files('arch-lbr.c', 'counters.c', 'hooks.c', 'intel.c', 'skylake.c', 'zen4.c'))
