# The clock calls of ethdev are replaced by a fake that behaves as ice's source does.
test('stamps',
  executable('stamps', '../unit/test_stamps.c', dependencies: [support, dpdk],
    link_args: ['-Wl,--wrap=rte_eth_timesync_enable,--wrap=rte_eth_timesync_read_time',
      '-Wl,--wrap=rte_eth_timesync_read_tx_timestamp,--wrap=rte_eth_read_clock',
      '-Wl,--wrap=rte_mbuf_dyn_rx_timestamp_register']),
  suite: 'unit', protocol: 'tap', env: c_environment)
