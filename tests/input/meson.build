foreach name : ['profiles', 'audit_files', 'limits']
  test('input_' + name, python, args: [tap, 'input.test_' + name], suite: 'input', protocol: 'tap',
    env: test_environment + {'SANITIZERS': get_option('b_sanitize')}, depends: pfcbench,
    timeout: 300)
endforeach
