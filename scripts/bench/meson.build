executable('bare_loop', 'bare_loop.c', dependencies: dpdk, build_by_default: false)
subdir('analyze')
