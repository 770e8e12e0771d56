profile_names = [
  'ethercat',
  'model',
  'null-speed',
  'profinet-irt',
  'profinet-rt',
  'streams',
  'switch',
  'veth-device',
  'veth-tester',
]
