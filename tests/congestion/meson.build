congestion_unit = executable('congestion_unit', 'test_units.c', dependencies: support)
congestion_scenario = executable('congestion_scenario', 'test_scenarios.c', '../groups/fault_rows.c',
  dependencies: support)
foreach suite, program : {'unit': congestion_unit, 'scenario': congestion_scenario}
  test('congestion_' + suite, program, suite: suite, protocol: 'tap', env: c_environment,
    timeout: 300)
endforeach
test('congestion_50_seeds', congestion_scenario, suite: 'long', protocol: 'tap',
  env: c_environment + {'MATRIX_SEEDS': '50'}, timeout: 900)

foreach suite, name : {'wire': 'on_veth', 'long': 'on_veth_at_length'}
  test('congestion_' + name, python, args: [tap, '--own-network', 'congestion.test_' + name],
    suite: suite, protocol: 'tap', env: test_environment, depends: pfcbench, kwargs: real_time,
    timeout: 900)
endforeach
