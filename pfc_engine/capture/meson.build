engine_sources += files(
  '../measure/activity.c',
  'dcbx_facts.c',
)
