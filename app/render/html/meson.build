configure_file(input: 'style.h.in', output: 'style.h',
  configuration: {'LINES': fs.read('style.css').replace('\n', '\\n", "')})

app_sources += files(
  'assumptions.c',
  'cover.c',
  'diagram.c',
  'elements.c',
  'margins.c',
  'matrix.c',
  'page.c',
  'plot.c',
  'plot_forwarding.c',
  'plot_gates.c',
  'plot_pause.c',
  'plot_series.c',
  'plot_time.c',
  'side_by_side.c',
  'test.c',
  'testbed.c',
)
