sources += files(
  'data.c', 'function.c',
  'mark.c',
  'plt.c',
)
