engine_sources = files('declared.c', 'calibration.c', 'number_list.c', 'pause.c', 'result.c', 'warning.c')
foreach folder : ['bench', 'capture', 'formula', 'generate', 'measure', 'model', 'model/plain',
  'procedure', 'procedure/calibrate', 'procedure/conformance',
  'procedure/congestion', 'procedure/industrial']
  subdir(folder)
endforeach

engine_library = static_library('pfc_engine', engine_sources, dependencies: traffic)
engine = declare_dependency(link_with: engine_library, dependencies: traffic)
