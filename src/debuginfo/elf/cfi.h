/*
 * DWARF call frame information, from .eh_frame or .debug_frame, reduced to the unwinder's rules.
 * The bytes are not trusted: what is malformed is left out, or gets UNWIND_UNSUPPORTED.
 */
#pragma once

#include "abi/unwind.h"
#include "base/reader.h"
#include "base/vec.h"
#include "debuginfo/elf/object.h"

struct cfi_section {
	const u8 *bytes;
	size_t size;
	u64 address;
	bool is_debug_frame;
};

/* An FDE, which describes one range of code. It points into its section. */
struct cfi_entry {
	u64 start, end;
	const struct cfi_common *common;
	struct reader instructions;
	u64 lsda; /* the address of its table of exception handlers, or 0 */
};

struct cfi_entries VEC_OF(struct cfi_entry);

/* Adds the FDEs of @section to @entries, which grows on the C heap. CIEs go in @arena. */
void cfi_read(const struct cfi_section *section, struct arena *arena, struct cfi_entries *entries);

/* The same for the .eh_frame of @object. */
void cfi_read_eh_frame(struct object *object, struct arena *arena, struct cfi_entries *entries);

/* Whether it describes the code that returns from a signal handler. It begins a byte early. */
bool cfi_is_signal_frame(const struct cfi_entry *entry);

/* Calls @visit with each place where an exception can enter. Fails if the table is malformed. */
bool cfi_visit_landing_pads(struct object *object, const struct cfi_entry *entry,
			    void (*visit)(void *data, u64 address), void *data);

/* The address of .eh_frame according to @header, an .eh_frame_hdr; or 0. */
u64 cfi_find_eh_frame(const struct cfi_section *header);

/* Called with each rule and the address at which it begins to apply, in ascending order. */
typedef void cfi_visitor(void *data, u64 address, const struct unwind_rule *rule);

void cfi_run(const struct cfi_entry *entry, enum unwind_machine kind, cfi_visitor *visit,
	     void *data);
