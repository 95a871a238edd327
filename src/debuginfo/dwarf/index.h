/*
 * Finds DIEs by name: functions wherever they were compiled or inlined, global variables, types and
 * enumerators. Making the index takes one scan of the DWARF; a large object's is kept in the cache
 * under its build ID.
 */
#pragma once

#include "base/near.h"
#include "debuginfo/dwarf/unit.h"

struct index;

/* The index of an object's DWARF, which lasts as long as the object; or NULL. */
struct index *index_open(struct object *object, struct error *error);

/* Describes a unit that is damaged or lacks its .dwo file, to explain a failed search; or NULL. */
const char *index_gap(const struct index *index);

#define INDEX_KIND(kind) (1U << (kind))
#define INDEX_CODE (INDEX_KIND(SCAN_FUNCTION) | INDEX_KIND(SCAN_INLINE))

struct index_match {
	enum scan_kind kind;
	Dwarf_Die die;	/* for an inline, the function it is in; for an enumerator, its enum */
	bool is_nested; /* it is in a namespace, class or function that the name leaves out */
};

struct index_matches VEC_OF(struct index_match);

/*
 * Adds what has one of @kinds and a name that matches; @matches grows on the C heap. Only the first
 * definition of a type is there. Types and variables are under their qualified names too, and
 * the instances of a function template under its plain name.
 */
void index_find(struct index *index, const char *pattern, unsigned kinds,
		struct index_matches *matches);

/* The same for exactly @name. */
void index_find_name(struct index *index, const char *name, unsigned kinds,
		     struct index_matches *matches);

void index_offer(const struct index *index, unsigned kinds, struct near *near);
