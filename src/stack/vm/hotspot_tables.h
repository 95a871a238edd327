/* Reads the tables in which a running HotSpot describes its own structures and flags. */
#pragma once

#include "stack/vm/type.h"

struct hotspot_field {
	u64 type, name, declared_type; /* the addresses of strings */
	u64 is_static;
	u64 offset, address; /* the second if it is static */
};

struct hotspot_tables;

/* The caller frees it. NULL, with errno set, if the process cannot be read. */
struct hotspot_tables *hotspot_read_tables(struct object *object, const struct vm_loaded *process);

/* A field, or NULL; the size of a type, or 0; and the word at a static field, or 0. */
const struct hotspot_field *hotspot_find_field(const struct hotspot_tables *tables,
					       const char *type, const char *name);
u64 hotspot_find_size(const struct hotspot_tables *tables, const char *type);
u64 hotspot_read_static(const struct hotspot_tables *tables, const char *type, const char *name);

/* Whether -XX:+NAME is in effect. */
bool hotspot_has_flag(const struct hotspot_tables *tables, const char *name);
