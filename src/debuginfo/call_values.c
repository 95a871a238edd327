/* A call's arguments and results, where the calling convention is what locates them. */
#include "debuginfo/convention.h"
