engine_sources += files(
  'capture.c',
  'generator.c',
  'job.c',
  'layout.c',
  'live_job.c',
  'metrics.c',
  'pause_verdicts.c',
  'replay_verdicts.c',
  'stream_control.c',
  'stream_counters.c',
  'timeline.c',
  'verdicts.c',
)
