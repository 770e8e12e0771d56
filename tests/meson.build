cmocka = dependency('cmocka', required: get_option('tests'))

# Debian's own, which is the one that sees its scapy.
python = find_program('/usr/bin/python3', 'python3', required: cmocka.found())
tap = files('support/tap.py')
test_environment = {
  'PFCBENCH': pfcbench.full_path(),
  'PFCBENCH_SOURCE': meson.project_source_root(),
  'PYTHONPATH': meson.current_source_dir(),
  'PYTHONDONTWRITEBYTECODE': '1',
  'CMOCKA_MESSAGE_OUTPUT': 'TAP',
  'LSAN_OPTIONS': 'suppressions=' + meson.current_source_dir() / 'support/library-leaks.txt',
}
# Meson has malloc fill all the memory that it hands out. For a test that makes thousands of models,
# the page faults would take a fifth of the time.
model_environment = test_environment + {'GLIBC_TUNABLES': 'glibc.malloc.hugetlb=1'}

if cmocka.found()
  support = declare_dependency(
    link_with: static_library('support', 'support/fault_rows.c', 'support/scenario.c',
      dependencies: [app, cmocka]),
    dependencies: [app, cmocka, libpcap, quick_link])

  # Each folder is a suite. A test that is too slow for CI is in the suite `long` instead.
  foreach kind : ['unit', 'scenario', 'accuracy', 'cli', 'wire']
    subdir(kind)
  endforeach
endif
subdir('fuzz')
