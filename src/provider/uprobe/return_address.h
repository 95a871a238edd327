/* For a provider's .return_address, where returns are seen in callers (abi/calls.h). */
#pragma once

#include "provider/place/place.h"

/* At a function's entry. @frame is the stack pointer before the call, and @size a pointer's. */
struct operand return_address_read(struct access *access, struct operand frame, unsigned size);

/* At a probe in the caller, whose cookie gives the distance to the return address. */
struct operand return_address_in_caller(struct access *access, unsigned size);
