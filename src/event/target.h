/* The target of events: the kernel, a module or a program. Formats its addresses for the kernel. */
#pragma once

#include "base/map.h"
#include "debuginfo/elf/objects.h"
#include "debuginfo/type/btf.h"
#include "sys/kallsyms.h"

struct event_target {
	struct arena *arena; /* for everything that is worked out about it */
	struct objects *objects;
	const char *source_folder; /* where its source is, if not where it was built; or NULL */
	bool skips_inlines;	   /* a function's name means only its out-of-line copies */

	enum object_kind kind;
	const char *name; /* "kernel", the module's name, or the program's path */

	/* NULL for a running kernel or module with no installed file. .absence then says so. */
	struct object *object;
	struct error absence;

	struct btf_file *kernel_btf, *module_btf;
	struct map sources; /* for source.c */
};

/* Fills in a target that has its first four fields. @name is NULL for the kernel. */
bool event_target_open(struct event_target *target, enum object_kind kind, const char *name,
		       struct error *error);
void event_target_close(struct event_target *target);

/* Whether it is the running kernel, or a module that is loaded there. */
bool event_target_is_running(const struct event_target *target);

/* Whether it has DWARF. The error says what to install. */
bool event_target_has_dwarf(struct event_target *target, struct error *error);

/* The prototype that the running kernel's BTF gives a function of the target, or NULL. */
const struct type *event_target_prototype(struct event_target *target, const char *function);

/* The place of an instruction in an event's definition: "nfs:nfs_open+16" or "/bin/ls:0x4a0". */
const char *event_target_format_code(struct event_target *target, u64 address, struct error *error);

/* The fetch argument for the data at @address, in a probe at @code: "@jiffies" or "@+0x4010". */
const char *event_target_format_data(struct event_target *target, u64 address, u64 code,
				     struct error *error);

/* The same as event_target_format_code(), for a target with no object. */
const char *event_target_format_symbol(struct event_target *target,
				       const struct kernel_symbol *symbol, u64 offset,
				       struct error *error);

/* Whether a symbol of the running kernel belongs to the target. */
bool event_target_owns(const struct event_target *target, const struct kernel_symbol *symbol);
