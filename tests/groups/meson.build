sweep = executable('groups_sweep', 'test_sweep.c', 'draw.c', 'conformance_cases.c',
  'congestion_cases.c', 'industrial_cases.c', 'fault_rows.c', '../accuracy/planted.c',
  dependencies: support)
test('groups_sweep', sweep, suite: 'accuracy', protocol: 'tap', env: c_environment, timeout: 300)
test('groups_sweep_at_length', sweep, suite: 'long', protocol: 'tap',
  env: c_environment + {'SWEEP_RUNS': '11000'}, timeout: 3600)
