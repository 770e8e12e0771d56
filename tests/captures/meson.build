test('capture_units', executable('capture_units', 'test_units.c', dependencies: support),
  suite: 'captures', protocol: 'tap', env: c_environment)
