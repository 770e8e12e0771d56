profile_names = [
  'model',
  'null-speed',
  'streams',
  'switch',
  'veth-device',
  'veth-tester',
]
