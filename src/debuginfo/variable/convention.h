/*
 * Where the calling convention puts parameters and results. This is all there is to go on with BTF,
 * and for results, which DWARF does not locate.
 */
#pragma once

#include "arch/registers.h"
#include "debuginfo/type/type.h"
#include "debuginfo/variable/location.h"

struct convention {
	const struct machine *machine;
	const struct type *prototype;
	enum language language;
	struct arena *arena; /* for the terms */
	bool is_from_llvm;
};

/* Parameter number @index at a call whose canonical frame address is @frame; empty if unknown. */
struct location convention_parameter(const struct convention *convention, size_t index,
				     const struct term *frame);

/* The result at a return; empty if unknown. On aarch64 it may need a register's value at entry. */
struct location convention_result(const struct convention *convention);
