procedures = [
  'pause_response',
  'headroom',
  'lossless',
]
engine_sources += files(
  'burst_trial.c',
  'stop_trial.c',
  'xon_point.c',
)
