app_sources += files(
  'calibration.c',
  'counter_output.c',
  'dut_commands.c',
  'link_run.c',
  'port_sweep.c',
  'ring_link.c',
  'shell.c',
  'testbed.c',
)
