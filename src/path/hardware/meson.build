sources += files('aux.c', 'bts.c', 'hardware.c', 'import.c', 'loaded.c', 'perf_data.c', 'perf_file.c', 'replay.c')

# Debian has no static libipt.
libipt = cc.find_library('ipt', has_headers: 'intel-pt.h',
  required: get_option('libipt').disable_auto_if(static))
if libipt.found()
  sources += files('pt.c')
  libraries += libipt
else
  sources += files('pt_absent.c')
endif
