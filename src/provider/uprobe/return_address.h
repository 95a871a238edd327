/* For a provider's .return_address, where returns are seen in callers (abi/calls.h). */
#pragma once

#include "provider/place/place.h"

/* At the entry of a call whose stack pointer was @frame before it. @size is a pointer's. */
struct operand return_address_read(struct access *access, struct operand frame, unsigned size);

/* At the probes in the caller, which know it from their cookies. */
struct operand return_address_in_caller(struct access *access, unsigned size);
