engine_sources += files(
  'bench.c',
  'bystanders.c',
  'flow.c',
  'hold.c',
  'intake.c',
  'links.c',
  'neighbours.c',
  'timing.c',
  'trial.c',
)
