procedures = [
  'incast',
  'headroom_pool',
  'victim_flow',
  'deadlock',
  'ecn',
  'cnp',
  'loss_recovery',
  'dcqcn',
  'ets',
  'dcbx',
]
engine_sources += files(
  'cnp_marks.c',
  'cnp_reaction.c',
  'dcbx_compare.c',
  'incast_load.c',
  'incast_shares.c',
  'marking_fit.c',
  'marking_trial.c',
  'pool_fill.c',
  'reaction_point.c',
)
