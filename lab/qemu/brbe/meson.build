arm_ss.add(files(
  'counters.c',
  'icntr.c',
  'recorder.c',
  'registers.c',
))
