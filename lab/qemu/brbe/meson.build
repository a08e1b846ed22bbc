arm_ss.add(files(
  'counters.c',
  'recorder.c',
  'registers.c',
))
