/*
 * C types, the same whether DWARF or BTF describes them. A source makes a type when it is first
 * asked for, with the chain of .target behind it, and lists its members only when someone looks
 * inside. What one source lacks, or only declares, is sought in its fallback.
 */
#pragma once

#include "base/near.h"
#include "base/text.h"
#include "base/vec.h"

enum type_kind {
	CTYPE_VOID,
	CTYPE_INTEGER, /* characters and booleans too */
	CTYPE_FLOAT,
	CTYPE_POINTER,
	CTYPE_REFERENCE,
	CTYPE_ARRAY,  /* of one dimension; its .target may be another */
	CTYPE_STRUCT, /* or a class */
	CTYPE_UNION,
	CTYPE_ENUM,
	CTYPE_FUNCTION,
	CTYPE_TYPEDEF, /* from here on, each only renames or qualifies its .target */
	CTYPE_CONST,
	CTYPE_VOLATILE,
	CTYPE_RESTRICT,
};

/* A member of a struct or union, a parameter of a function, or an enumerator. */
struct member {
	const char *name; /* NULL for an anonymous struct or union, and for a base class */
	const struct type *type;
	u64 bit_offset; /* from the start of the struct, to the least significant bit */
	u32 bit_size;	/* of a bit-field; else 0 */
	s64 value;	/* of an enumerator */
	u32 alignment;	/* where the source asked for one; else 0 */

	/*
	 * Of a virtual base; else 0. The object begins with a pointer, and the word that is this
	 * many bytes below where that points holds the base's offset.
	 */
	u32 virtual_slot;
};

struct members VEC_OF(struct member);

/*
 * A Rust enum with fields is a struct with no members. Each of its variants is a struct that lies
 * over the whole of it, and .value is what the discriminant then holds.
 */
struct variants {
	struct member discriminant; /* it has no type if there is one variant */
	struct members listed;
	struct member otherwise; /* for any other value; it has no type if there is none */
};

/* What the definition of a C++ class says of how it is passed to functions. */
enum class_passing {
	CLASS_AS_ITS_MEMBERS, /* by reference if any member or base is */
	CLASS_BY_VALUE,
	CLASS_BY_REFERENCE, /* it cannot be copied byte by byte */
};

struct type {
	enum type_kind kind;
	const char *name; /* with no "struct"; NULL if it has none */
	u64 size;	  /* where there is no .target, and of pointers; see type_size() */
	u64 count;	  /* of an array's elements; 0 if it is not known */
	const struct type
		*target; /* the pointee, element, aliased type or result; may be type_void */
	bool is_signed;	 /* of an integer or enum */
	bool is_character, is_boolean;
	bool is_declaration; /* `struct x;` */
	bool is_complex;     /* a CTYPE_FLOAT that is a pair of them */
	bool is_vector;	     /* a CTYPE_ARRAY that is a SIMD type */
	bool is_user;	     /* a pointer that the kernel marks __user, where that is recorded */
	u32 alignment;	     /* where the source asked for one; else 0 */
	enum class_passing passing;

	struct type_source *source;
	u64 key; /* the source's own: a BTF id, or a way back to the DIE */

	/* Filled by type_members() and type_complete(). */
	bool is_filled, is_sought;
	struct members members;
	const struct variants *variants;
	const struct type *first_argument;
	const struct type *definition;
};

/* A back end embeds this, and sets all but .fallback, which is for whoever opened it. */
struct type_source {
	struct arena *arena; /* that holds its types */

	/* Adds the members of a struct, union, enum or function to type->members, in the arena. */
	void (*fill)(struct type_source *source, struct type *type);

	/*
	 * A definition, never a declaration; or NULL. @kind is CTYPE_STRUCT, CTYPE_UNION,
	 * CTYPE_ENUM, or CTYPE_TYPEDEF, which stands for base types too.
	 */
	const struct type *(*find)(struct type_source *source, enum type_kind kind,
				   const char *name);
	bool (*find_enumerator)(struct type_source *source, const char *name, s64 *value);

	/* The name of one of its types, with its namespaces and classes. May be NULL. */
	const char *(*qualify)(struct type_source *source, const struct type *type);

	/* See type_full_name(). May be NULL. */
	const char *(*full_name)(struct type_source *source, const struct type *type);

	/* Offers the names of its types. May be NULL. */
	void (*offer)(struct type_source *source, struct near *near);

	/* Opens the source to try next, or gives NULL. Two sources may name each other. */
	struct type_source *(*fallback)(void *data);
	void *fallback_data;
};

extern const struct type type_void, type_char, type_int, type_unsigned, type_long,
	type_unsigned_long;

/* For back ends: a zeroed type of @source. */
struct type *type_new(struct type_source *source, enum type_kind kind, u64 key);

const struct type *type_pointer_to(struct arena *arena, const struct type *target);

/* What is left without typedefs and qualifiers. */
const struct type *type_strip(const struct type *type);

/* The same, with a declaration replaced by its definition if any source has one. */
const struct type *type_complete(const struct type *type);

/* In bytes; 0 for what has no known size. */
u64 type_size(const struct type *type);

/* The members, parameters or enumerators of the completed type. Other kinds have none. */
const struct members *type_members(const struct type *type);

/* The variants of a Rust enum with fields, and the first type argument of a template; or NULL. */
const struct variants *type_variants(const struct type *type);
const struct type *type_first_argument(const struct type *type);

/*
 * The name of a C++ template or a Rust struct, with its namespaces. Types that Go and Rust have
 * built in get the names below, whatever a program calls them. It is NULL for all else.
 */
const char *type_full_name(const struct type *type);

#define GO_STRING_NAME "Go string"
#define GO_SLICE_NAME "Go slice"
#define SIZED_ARRAY_NAME "sized array"

/*
 * Finds a member, in anonymous ones too, and in base classes that are not virtual. Its offset is
 * from the start of @type.
 */
bool type_find_member(const struct type *type, const char *name, struct member *member);

/*
 * Finds the virtual base to look in next for a member. Its offset is that of the class that
 * inherits from it, from the start of @type.
 */
bool type_find_virtual_base(const struct type *type, const char *name, struct member *base);
void type_offer_members(const struct type *type, struct near *near);

/*
 * Looks in @source, and not in its fallback, for "struct x", "union x", "enum x", a base type, or a
 * bare name, which may be any of them. NULL if there is none.
 */
const struct type *type_find_here(struct type_source *source, const char *name);

/* Adds the name as SystemTap writes it: "struct file*", "char const*", "int[]". */
void type_describe(const struct type *type, struct text *text);
