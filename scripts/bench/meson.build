executable('bare_loop', 'bare_loop.c', dependencies: dpdk, build_by_default: false)
executable('acknowledge', 'acknowledge.c', dependencies: traffic, build_by_default: false)
shared_module('separate_queues', 'separate_queues.c', dependencies: dpdk, build_by_default: false)
subdir('analyze')
