sources += files('aux.c', 'bts.c', 'hardware.c', 'import.c', 'loaded.c', 'perf_data.c', 'perf_file.c', 'replay.c')

libipt = cc.find_library('ipt', has_headers: 'intel-pt.h', dirs: static_folders,
  required: get_option('libipt').disable_auto_if(lacks_libraries))
if libipt.found()
  sources += files('pt.c')
  libraries += libipt
else
  sources += files('pt_absent.c')
endif
