subdir('code')
subdir('replay')
subdir('inquiry')
