cmocka = dependency('cmocka', required: get_option('tests'))
subdir('fuzz')
if not cmocka.found()
  subdir_done()
endif

# Debian's own, which is the one that sees its scapy.
python = find_program('/usr/bin/python3', 'python3')
test_environment = {
  'PFCBENCH': pfcbench.full_path(),
  'PFCBENCH_SOURCE': meson.project_source_root(),
  'PYTHONPATH': meson.current_source_dir(),
  'PYTHONDONTWRITEBYTECODE': '1',
}
c_environment = test_environment + {'CMOCKA_MESSAGE_OUTPUT': 'TAP'}
# A real-time test has the machine to itself, so a core idles until the test before it ends. Least
# time is lost with the slow tests first and the real-time ones together at the end.
slow = {'priority': 1}
real_time = {'priority': -1, 'is_parallel': false}

support = declare_dependency(
  link_with: static_library('support', 'support/scenario.c', dependencies: [app, cmocka]),
  dependencies: [app, cmocka, libpcap, quick_link])

c_tests = {
  'unit': ['bystanders', 'formula', 'frames', 'icrc', 'measure', 'pacer', 'profile', 'quantity',
    'sink', 'text', 'timetable'],
  'scenario': ['conformance', 'generate', 'generate_faults', 'headroom', 'hold', 'lossless',
    'pause_response', 'real_switches', 'rules', 'testers'],
  }
foreach suite, names : c_tests
  foreach name : names
    test(name, executable(name, suite / 'test_' + name + '.c', dependencies: support),
      suite: suite, protocol: 'tap', env: c_environment, timeout: 300)
  endforeach
endforeach

foreach name : ['planted_truth', 'random_benches']
  program = executable(name, 'accuracy/test_' + name + '.c', 'accuracy/planted.c',
    dependencies: support)
  test(name, program, suite: 'accuracy', protocol: 'tap', env: c_environment, kwargs: slow,
    timeout: 300)
endforeach
foreach first : ['0', '5000']
  test('random_benches_from_' + first, program, suite: 'long', protocol: 'tap',
    env: c_environment + {'BENCH_FIRST': first, 'BENCH_RUNS': '5000'}, timeout: 3600)
endforeach

pairs = executable('preset_pairs', 'accuracy/test_preset_pairs.c', 'accuracy/obedient_sender.c',
  'accuracy/planted.c', dependencies: support)
test('preset_pairs', pairs, suite: 'accuracy', protocol: 'tap', env: c_environment, kwargs: slow,
  timeout: 300)
test('500_preset_pairs', pairs, suite: 'long', protocol: 'tap',
  env: c_environment + {'PAIR_RUNS': '500'}, timeout: 3600)
test('deep_preset_pairs', pairs, suite: 'long', protocol: 'tap',
  env: c_environment + {'PAIR_FIRST': '500', 'PAIR_RUNS': '100', 'PAIR_DEEP': '1'}, timeout: 7200)

mishaps = executable('mishaps', 'accuracy/test_mishaps.c', dependencies: support)
test('mishaps', mishaps, suite: 'accuracy', protocol: 'tap', env: c_environment, timeout: 300)
test('many_mishaps', mishaps, suite: 'long', protocol: 'tap',
  env: c_environment + {'MISHAP_ROUNDS': '10', 'MISHAP_SEED': '1000'}, timeout: 3600)

matrix = executable('matrix', 'scenario/test_matrix.c', 'groups/fault_rows.c',
  dependencies: support)
test('matrix', matrix, suite: 'accuracy', protocol: 'tap', env: c_environment, timeout: 300)
test('matrix_50_seeds', matrix, suite: 'long', protocol: 'tap',
  env: c_environment + {'MATRIX_SEEDS': '50'}, timeout: 900)

fuzz_inputs = executable('fuzz_inputs', 'fuzz/test_inputs.c', link_with: fuzz_targets,
  dependencies: support)
test('fuzz_inputs', fuzz_inputs, suite: 'unit', protocol: 'tap', env: c_environment, timeout: 120)

tap = files('support/tap.py')
foreach name : ['cases', 'commands', 'generate', 'lab', 'released', 'waivers']
  test(name, python, args: [tap, 'cli.test_' + name], suite: 'cli', protocol: 'tap',
    env: test_environment, depends: pfcbench, timeout: 120)
endforeach
test('acceptance', python, args: [tap, 'cli.test_acceptance.Quick'], suite: 'cli', protocol: 'tap',
  env: test_environment, depends: pfcbench, kwargs: slow, timeout: 600)
test('acceptance_on_every_card', python, args: [tap, 'cli.test_acceptance.AtLength'],
  suite: 'long', protocol: 'tap', env: test_environment, depends: pfcbench, timeout: 3600)
test('decoders', python, args: [tap, 'wire.test_decoders'], suite: 'decoders', protocol: 'tap',
  env: test_environment, depends: pfcbench, timeout: 120)
foreach name : ['veth', 'safety', 'streams', 'lab', 'conformance.Quick', 'faults.Quick',
    'real_ways.Quick']
  test('wire_' + name.to_lower().underscorify(),
    python, args: [tap, '--own-network', 'wire.test_' + name], suite: 'wire',
    protocol: 'tap', env: test_environment, depends: pfcbench, kwargs: real_time, timeout: 900)
endforeach

foreach name, module : {'conformance_on_veth': 'conformance.AtLength', 'faults_on_veth': 'faults',
    'real_ways_on_veth': 'real_ways.AtLength', 'soak_on_veth': 'soak'}
  test(name, python, args: [tap, '--own-network', 'wire.test_' + module], suite: 'long',
    protocol: 'tap', env: test_environment, depends: pfcbench, kwargs: real_time, timeout: 2400)
endforeach

foreach folder : ['captures', 'congestion', 'formulas', 'groups', 'host', 'industrial', 'input', 'reports']
  subdir(folder)
endforeach
