# Whole tests on the model, each with a few settings over one profile.
programs = {}
foreach name : ['at_once', 'calibrated_pauses', 'conformance', 'congestion',
    'failed_counter_reads', 'forwarding', 'gates', 'generate', 'generate_faults', 'headroom',
    'hold', 'industrial', 'ipv6', 'launch_times', 'link_speeds', 'lossless', 'nic', 'otg',
    'pause_response', 'real_switches', 'rules', 'stale_counters', 'switchover', 'testers']
  programs += {name: executable(name, f'test_@name@.c', dependencies: support)}
  test(name, programs[name], suite: 'scenario', protocol: 'tap', env: model_environment,
    timeout: 300)
endforeach

test('congestion_50_seeds', programs['congestion'], suite: 'long', protocol: 'tap',
  env: model_environment + {'MATRIX_SEEDS': '50'}, timeout: 900)
test('gates_300_schedules', programs['gates'], suite: 'long', protocol: 'tap',
  env: model_environment + {'GATE_SCHEDULES': '300'}, timeout: 900)
test('ipv6_every_fault', programs['ipv6'], suite: 'long', protocol: 'tap',
  env: model_environment + {'EVERY_FAULT': '1'}, timeout: 900)
test('otg_1000_cycles', programs['otg'], suite: 'long', protocol: 'tap',
  env: model_environment + {'OTG_CYCLES': '1000'}, timeout: 900)
test('nic_backlog_40_seeds', programs['nic'], suite: 'long', protocol: 'tap',
  env: model_environment + {'BACKLOG_SEEDS': '40'}, timeout: 900)
