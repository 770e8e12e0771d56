# It is loaded into iproute2's dcb, which has no sanitizer's run-time library.
fake_dcb_device = shared_module('fake_dcb_device', 'fake_dcb_device.c',
  dependencies: dependency('libmnl'), override_options: ['b_sanitize=none', 'b_lto=false'])

foreach name : ['audit', 'calc', 'config', 'declared']
  test(name, python, args: [tap, 'formulas.test_' + name], suite: 'formulas', protocol: 'tap',
    env: test_environment + {'FAKE_DCB_DEVICE': fake_dcb_device.full_path()},
    depends: [pfcbench, fake_dcb_device], timeout: 120)
endforeach
