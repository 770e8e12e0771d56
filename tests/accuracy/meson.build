# Seeded sweeps, against a truth that owes nothing to the product's formulas.
truth = static_library('truth', 'truth/conformance_cases.c', 'truth/congestion_cases.c',
  'truth/draw.c', 'truth/industrial_cases.c', 'truth/obedient_sender.c', 'truth/planted.c',
  plant_source, dependencies: support)

programs = {}
foreach name : ['fault_matrix', 'mishaps', 'planted_captures', 'planted_truth', 'preset_pairs',
    'random_benches', 'random_faults']
  programs += {name: executable(name, f'test_@name@.c', link_with: truth, dependencies: support)}
  # These are slow, so they start first.
  test(name, programs[name], suite: 'accuracy', protocol: 'tap', env: model_environment,
    priority: 1, timeout: 300)
endforeach

foreach name, sweep : {
    'matrix_50_seeds': ['fault_matrix', {'MATRIX_SEEDS': '50'}],
    'matrix_over_ipv6': ['fault_matrix', {'MATRIX_IP': '6'}],
    'many_mishaps': ['mishaps', {'MISHAP_ROUNDS': '10', 'MISHAP_SEED': '1000'}],
    'many_planted_captures': ['planted_captures', {'PLANTED_SEEDS': '1000'}],
    '500_preset_pairs': ['preset_pairs', {'PAIR_RUNS': '500'}],
    'deep_preset_pairs':
      ['preset_pairs', {'PAIR_FIRST': '500', 'PAIR_RUNS': '100', 'PAIR_DEEP': '1'}],
    'random_benches_from_0': ['random_benches', {'BENCH_FIRST': '0', 'BENCH_RUNS': '5000'}],
    'random_benches_from_5000': ['random_benches', {'BENCH_FIRST': '5000', 'BENCH_RUNS': '5000'}],
    'many_random_faults': ['random_faults', {'SWEEP_RUNS': '11000'}]}
  test(name, programs[sweep[0]], suite: 'long', protocol: 'tap', env: model_environment + sweep[1],
    timeout: 7200)
endforeach
