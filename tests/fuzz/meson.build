fuzz_targets = static_library('fuzz_targets', 'audit.c', 'captures.c', 'frames.c', 'fuzz.c',
  'lldp.c', 'profiles.c', 'quantities.c', 'results.c', dependencies: app, build_by_default: false)

if get_option('fuzzer')
  executable('fuzzer', 'big_blocks.c', 'json_mutator.c', 'libfuzzer.c', link_with: fuzz_targets,
    link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=calloc,--wrap=free,--wrap=explicit_bzero'],
    dependencies: app)
endif
