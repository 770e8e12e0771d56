scdoc = find_program('scdoc', required: get_option('man'), native: true)
if not scdoc.found() or not meson.can_run_host_binaries()
  subdir_done()
endif

foreach page, section : {'pfcbench': '1', 'pfcbench-profile': '5'}
  custom_target(input: '@0@.@1@.scd'.format(page, section), output: '@BASENAME@',
    command: [find_program('make-page.sh'), '@INPUT@', pfcbench, scdoc], capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + section)
endforeach
