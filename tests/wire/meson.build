# The program in real time, on veth pairs in a network namespace of its own. NAME.Class is one
# class of test_NAME.py. scripts/test-pci.sh runs the steps in vm/.
wire_tests = ['conformance.Quick', 'congestion.Quick', 'faults.Quick', 'forwarding.Quick',
  'generate', 'headroom', 'interfaces', 'ipv6.Quick', 'lab', 'linux_bridge',
  'nic', 'real_switches.Quick', 'respond', 'ring.Quick', 'safety', 'serve']
long_tests = ['capture', 'conformance.AtLength', 'congestion.AtLength', 'faults',
  'forwarding.AtLength', 'ipv6.AtLength', 'links', 'real_switches.AtLength', 'ring', 'soak']

# Each has the machine to itself, so a core idles until the test before it ends. Least time is lost
# with all of them together at the end.
foreach name : wire_tests + long_tests
  long = name in long_tests
  test('wire_' + name.split('.')[0] + (long ? '_at_length' : ''), python,
    args: [tap, '--own-network', f'wire.test_@name@'], suite: long ? 'long' : 'wire',
    protocol: 'tap', env: test_environment, depends: pfcbench, priority: -1, is_parallel: false,
    timeout: long ? 2400 : 900)
endforeach
