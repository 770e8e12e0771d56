foreach name : ['units', 'scenarios']
  test('industrial_' + name,
    executable('industrial_' + name, 'test_' + name + '.c', dependencies: support),
    suite: 'industrial', protocol: 'tap', env: c_environment, timeout: 300)
endforeach
test('industrial_frames', python, args: [tap, 'industrial.test_frames'], suite: 'decoders',
  protocol: 'tap', env: test_environment, depends: pfcbench, timeout: 120)
test('industrial_bridge', python, args: [tap, '--own-network', 'industrial.test_bridge'],
  suite: 'wire', protocol: 'tap', env: test_environment, depends: pfcbench, kwargs: real_time,
  timeout: 900)
test('industrial_hour', python, args: [tap, 'industrial.test_hour'], suite: 'long',
  protocol: 'tap', env: test_environment, depends: pfcbench, timeout: 3600)
