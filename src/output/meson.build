sources += files(
  'files.c',
  'label.c',
  'output.c',
  'profile.c',
  'profile_html.c',
  'profile_pprof.c',
  'record.c',
  'timing.c',
)
sources += custom_target('flame_graph_page',
  input: 'flame_graph.html',
  output: 'flame_graph_page.c',
  command: [python, files('embed_page.py'), 'flame_graph_page', '@INPUT@', '@OUTPUT@'])
