foreach name : ['commands', 'disk', 'folder', 'formats', 'measured', 'omissions', 'stored', 'trust', 'installed']
  test('reports_' + name, python, args: [tap, 'reports.test_' + name], suite: 'reports',
    protocol: 'tap', env: test_environment, depends: pfcbench, kwargs: slow, timeout: 300)
endforeach
test('reports_browser', python, args: [tap, 'reports.test_browser'], suite: 'long',
  protocol: 'tap', env: test_environment, depends: pfcbench, timeout: 600)
test('reports_long_soak', python, args: [tap, 'reports.test_long_soak'], suite: 'long',
  protocol: 'tap', env: test_environment, depends: pfcbench, timeout: 600)
