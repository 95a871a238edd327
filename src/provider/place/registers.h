/*
 * The registers as hidden context variables, on which tapset/registers.stp is built:
 *
 *	$__rax, $__x0 and so on		by the names in arch/registers.h
 *	$__pc, $__sp, $__result		whatever the machine calls them
 *	$__arg1 to $__arg8		where a function, or a system call, has them on entry
 *	$__user_mode			whether they are a program's rather than the kernel's
 */
#pragma once

#include "arch/registers.h"
#include "provider/place/place.h"

struct register_set {
	/* The kernel address of a struct pt_regs, or nothing when the context itself is one. */
	struct operand saved;
	bool is_system_call;
};

/* The register with a DWARF @number. */
struct operand registers_read(struct access *access, const struct register_set *set,
			      unsigned number);

/* Whether @name is one of them. A provider's .variable asks this first. */
bool registers_variable(struct access *access, const struct register_set *set, const char *name,
			struct place *place);
