app_sources += files('difference.c', 'edit.c', 'mend.c', 'need.c', 'patch.c', 'releases.c', )
