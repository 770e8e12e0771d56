engine_library = static_library('pfc_engine',
  files(
    'bench/bench.c', 'bench/bystanders.c', 'bench/flow.c', 'bench/hold.c', 'bench/timing.c',
    'bench/links.c', 'bench/trial.c',
    'formula/allowance.c', 'formula/headroom.c',
    'generate/generator.c', 'generate/job.c', 'generate/layout.c', 'generate/pauser.c',
    'generate/pause_verdicts.c',
    'generate/receiver.c', 'generate/sender.c', 'generate/tally.c', 'generate/verdicts.c',
    'measure/distribution.c', 'measure/latency.c', 'measure/response.c', 'measure/stop.c',
    'model/egress.c', 'model/emulator.c', 'model/faults.c', 'model/host.c', 'model/ingress.c',
    'model/model.c', 'model/nic.c', 'model/packet.c', 'model/sim.c', 'model/switch.c',
    'model/world.c',
    'procedure/capacity.c', 'procedure/cells.c', 'procedure/headroom.c', 'procedure/held_queue.c',
    'procedure/lossless.c', 'procedure/pause_delay.c', 'procedure/pause_response.c',
    'procedure/procedure.c', 'procedure/requirement.c', 'procedure/run.c',
    'procedure/stop_trial.c', 'procedure/survey.c', 'procedure/sweep_sizes.c',
    'procedure/thresholds.c',
    'procedure/wiring.c', 'procedure/xoff_point.c',
    'procedure/xon_point.c',
    'number_list.c', 'pause.c', 'result.c'),
  dependencies: traffic)

engine = declare_dependency(link_with: engine_library, dependencies: traffic)
