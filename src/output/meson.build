embed_page = files('embed_page.py')
sources += files(
  'files.c',
  'output.c',
  'profile.c',
  'profile_frames.c',
  'profile_html.c',
  'profile_pprof.c',
  'profile_read.c',
  'record.c',
)
sources += custom_target('flame_graph_page',
  input: 'flame_graph.html',
  output: 'flame_graph_page.c',
  command: [python, embed_page, 'flame_graph_page', '@INPUT@', '@OUTPUT@'])
