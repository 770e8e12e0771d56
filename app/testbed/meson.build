app_sources += files(
  'calibration.c',
  'counter_output.c',
  'dut_commands.c',
  'port_sweep.c',
  'testbed.c',
)
