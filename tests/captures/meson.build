test('capture_units', executable('capture_units', 'test_units.c', dependencies: support),
  suite: 'captures', protocol: 'tap', env: c_environment)

planted_captures = executable('planted_captures', 'test_planted.c', plant_source,
  dependencies: support)
test('planted_captures', planted_captures, suite: 'captures', protocol: 'tap', env: c_environment,
  timeout: 300)
test('many_planted_captures', planted_captures, suite: 'long', protocol: 'tap',
  env: c_environment + {'PLANTED_SEEDS': '1000'}, timeout: 1800)

foreach name : ['cases', 'clocks', 'evidence', 'files', 'shared', 'verdicts', 'wrapping']
  test('capture_' + name, python, args: [tap, 'captures.test_' + name], suite: 'captures',
    protocol: 'tap', env: test_environment, depends: pfcbench, timeout: 300)
endforeach
test('capture_on_veth', python, args: [tap, '--own-network', 'captures.test_live'], suite: 'long',
  protocol: 'tap', env: test_environment, depends: pfcbench, kwargs: real_time, timeout: 300)
