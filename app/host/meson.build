app_sources += files(
  '../command/ports.c',
  '../command/restore.c',
  'capacity.c',
  'host_problems.c',
  'leftovers.c',
  'listing.c',
  'listing_text.c',
  'nic_problems.c',
  'nics.c',
  'pci_names.c',
)
