# The program as a user runs it, with no network. NAME.Class is one class of test_NAME.py.
# scripts/package-test.sh runs test_ansible.py.
cli_tests = ['acceptance.Quick', 'analyze_bug_reports', 'analyze_clocks', 'analyze_files',
  'analyze_own_captures', 'analyze_real_captures', 'analyze_tunnels', 'analyze_verdicts', 'audit',
  'audit_files', 'bug_reports', 'calc', 'commands', 'completion_and_man', 'config', 'cyclic',
  'config_against', 'import',
  'declared_buffers', 'decoders', 'gates', 'generate', 'host_setup', 'import_cell', 'input_limits', 'lab', 'manual',
  'links',
  'profile_files', 'ramps', 'reference', 'rehearsal', 'released', 'replay', 'statistics',
  'report_and_compare', 'report_cover', 'report_folder',
  'report_formats', 'report_omissions', 'report_secrets', 'report_without_limits',
  'report_words', 'serve', 'sonic_adapter', 'stale_verdicts', 'stream_fields', 'waivers',
  'write_failures']
long_tests = ['acceptance.AtLength', 'cyclic_hour', 'long_soak', 'long_switch_fix',
  'report_browser']

# It is loaded into iproute2's dcb, which has no sanitizer's run-time library.
fake_dcb_device = shared_module('fake_dcb_device', 'data/fake_dcb_device.c',
  dependencies: dependency('libmnl'), override_options: ['b_sanitize=none', 'b_lto=false'])
cli_environment = test_environment + {
  'FAKE_DCB_DEVICE': fake_dcb_device.full_path(),
  'SANITIZERS': get_option('b_sanitize'),
}

foreach name : cli_tests + long_tests
  long = name in long_tests
  test('cli_' + name.split('.')[0] + (name.endswith('.AtLength') ? '_at_length' : ''), python,
    args: [tap, f'cli.test_@name@'], suite: long ? 'long' : 'cli', protocol: 'tap',
    env: cli_environment, depends: [pfcbench, fake_dcb_device], timeout: long ? 3600 : 600)
endforeach
