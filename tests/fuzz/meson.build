fuzz_targets = static_library('fuzz_targets', 'audit.c', 'captures.c', 'endpoint.c', 'frames.c',
  'fuzz.c', 'lldp.c', 'otg.c', 'profiles.c', 'quantities.c', 'results.c', dependencies: app,
  build_by_default: false)

if get_option('fuzzer')
  executable('fuzzer', 'big_blocks.c', 'json_mutator.c', 'libfuzzer.c', link_with: fuzz_targets,
    link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=calloc,--wrap=free,--wrap=explicit_bzero'],
    dependencies: app)
endif

# CI replays the inputs that once showed a fault.
if cmocka.found()
  test('fuzz_inputs',
    executable('fuzz_inputs', 'test_inputs.c', link_with: fuzz_targets, dependencies: support),
    suite: 'fuzz', protocol: 'tap', env: test_environment, timeout: 120)
endif
