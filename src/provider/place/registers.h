/* The registers at a site, and the hidden variables that tapset/registers.stp has for them. */
#pragma once

#include "arch/registers.h"
#include "provider/place/place.h"

/* The register with a DWARF @number, where the probe's context is a struct pt_regs. */
struct operand registers_read(struct access *access, unsigned number);

/* A provider's .hidden at such a site. Arguments are where a function has them on entry. */
enum lookup registers_hidden(struct access *access, struct hidden_variable variable,
			     struct place *place);

/* The same, from the struct pt_regs at the kernel address @saved. */
enum lookup registers_hidden_in(struct access *access, struct operand saved,
				struct hidden_variable variable, struct place *place);
