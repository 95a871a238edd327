/* Makes a recording of a command or of a running process. */
#pragma once

#include "base/error.h"
#include "path/tracer/options.h"

/* Reports its own errors. Returns the exit status, which is the command's if all went well. */
int record_run(struct record_options *options);
