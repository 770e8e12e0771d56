# The fakes define ethdev's functions themselves, and take the place of these three.
fake_cards = declare_dependency(
  link_whole: static_library('fake_cards',
    ['fake_ethdev.c', 'fake_host.c', 'fake_kernel.c', 'fake_wire.c'],
    c_args: '-DALLOW_EXPERIMENTAL_API', dependencies: [support, dpdk, libmnl]),
  link_args: '-Wl,--wrap=ioctl,--wrap=netlink_exchange,--wrap=system_clock_start',
  dependencies: [support, dpdk, libmnl])
foreach name : ['drivers', 'first_day', 'journal']
  test(name, executable(name, 'test_' + name + '.c', dependencies: fake_cards),
    suite: 'host', protocol: 'tap', env: c_environment)
endforeach

test('preparing', python, args: [tap, 'host.test_preparing'], suite: 'host', protocol: 'tap',
  env: test_environment, depends: pfcbench, timeout: 120)
test('interfaces', python, args: [tap, '--own-network', 'host.test_interfaces'], suite: 'host',
  protocol: 'tap', env: test_environment, depends: pfcbench, timeout: 300)
test('rehearsal', python, args: [tap, 'host.test_rehearsal'], suite: 'host', protocol: 'tap',
  env: test_environment, depends: pfcbench, timeout: 120)
