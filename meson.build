project('pfcbench', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=3'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(cc.get_supported_arguments(
  '-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2',
  '-Wundef', '-Wvla', '-Wwrite-strings'), language: 'c')

root = include_directories('.')

subdir('traffic')
subdir('pfc_engine')
subdir('app')
subdir('scripts/bench')
subdir('tests')
