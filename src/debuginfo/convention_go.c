/* Go's two calling conventions, as its "internal ABI specification" gives them. */
#include "debuginfo/convention.h"
