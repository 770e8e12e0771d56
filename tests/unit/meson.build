# One module at a time.
foreach name : ['analyze', 'check', 'congestion_parts', 'counter_output', 'cyclic_frames', 'endpoint',
    'endpoint_captures', 'engine', 'foreign', 'formula',
    'frames', 'gate_traces', 'icrc', 'measure', 'pacer', 'profile', 'quantity', 'receive', 'sink', 'text', 'timetable']
  test(name, executable(name, f'test_@name@.c', dependencies: [support, dependency('threads')]),
    suite: 'unit', protocol: 'tap', env: test_environment, timeout: 300)
endforeach

test('send_buffers', executable('send_buffers', 'test_send_buffers.c', dependencies: [support, dpdk]),
  suite: 'unit', protocol: 'tap', env: test_environment, timeout: 300)

# The fakes define ethdev's functions themselves, and take the place of these four.
fake_cards = declare_dependency(
  link_whole: static_library('fake_cards', 'fakes/fake_ethdev.c', 'fakes/fake_host.c',
    'fakes/fake_kernel.c', 'fakes/fake_wire.c',
    c_args: '-DALLOW_EXPERIMENTAL_API', dependencies: [support, dpdk, libmnl]),
  link_args: ['-Wl,--wrap=ioctl,--wrap=netlink_exchange,--wrap=system_clock_start',
    '-Wl,--wrap=rte_lcore_count'],
  dependencies: [support, dpdk, libmnl])
foreach name : ['drivers', 'nic_bring_up', 'nic_queues', 'settings_journal']
  test(name, executable(name, f'test_@name@.c', dependencies: fake_cards),
    suite: 'unit', protocol: 'tap', env: test_environment, timeout: 300)
endforeach

test('stalls', python, args: [tap, 'unit.test_stalls'], suite: 'unit', protocol: 'tap',
  env: test_environment, timeout: 120)
