/* Tells how a recorded command crashed: its stack, and the last source lines that led there. */
#pragma once

#include "path/tracer/source.h"

/* It runs no thread. It takes the stack of each that crashes, and keeps the last. */
extern const struct path_source crash_source;

/* Prints that one, if the command's exit status is what its signal gives. @file may be NULL. */
void crash_report(int status, const char *file);
