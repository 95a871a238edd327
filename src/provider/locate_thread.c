/* Where a thread-local variable is, in whichever thread a handler runs. */
#include "provider/locate.h"
