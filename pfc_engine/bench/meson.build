engine_sources += files(
  'bench.c',
  'bystanders.c',
  'flow.c',
  'hold.c',
  'links.c',
  'timing.c',
  'trial.c',
)
