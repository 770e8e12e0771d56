congestion_tests = {
  'unit': files('test_units.c'),
  'scenario': files('test_scenarios.c', 'fault_rows.c'),
}
foreach suite, sources : congestion_tests
  test('congestion_' + suite, executable('congestion_' + suite, sources, dependencies: support),
    suite: suite, protocol: 'tap', env: c_environment, timeout: 300)
endforeach

foreach suite, name : {'wire': 'on_veth', 'long': 'on_veth_at_length'}
  test('congestion_' + name, python, args: [tap, '--own-network', 'congestion.test_' + name],
    suite: suite, protocol: 'tap', env: test_environment, depends: pfcbench, is_parallel: false,
    timeout: 900)
endforeach
