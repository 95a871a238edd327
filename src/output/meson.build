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
  command: [python, embed_text, 'flame_graph_page', '@INPUT@', '@OUTPUT@'])
