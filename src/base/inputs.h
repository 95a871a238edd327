/* The files that this run of spile has read or will run, which it must therefore never write. */
#pragma once

#include <sys/stat.h>

#include "base/base.h"

/* Whatever opens a file to read it calls one of these. Only a file with contents counts. */
void inputs_add(int fd);
void inputs_add_path(const char *path);

bool inputs_include(const struct stat *status);
