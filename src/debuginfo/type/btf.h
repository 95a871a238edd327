/*
 * BTF, the kernel's compact description of its own types and functions. Opening it costs one scan
 * that notes where each record starts; types are made only as they are asked for.
 */
#pragma once

#include "base/error.h"
#include "debuginfo/type/type.h"

struct btf_file;

/*
 * Opens raw BTF, as under /sys/kernel/btf. A module's is split: it continues @base, the kernel's,
 * which must outlive it. Otherwise @base is NULL.
 */
struct btf_file *btf_open(const char *path, struct btf_file *base, struct error *error);

/* The same from memory, such as an ELF file's .BTF section. The bytes are copied. */
struct btf_file *btf_open_bytes(const void *bytes, size_t size, struct btf_file *base,
				struct error *error);
void btf_close(struct btf_file *btf);

/* Its types. Those of a module include its base's. */
struct type_source *btf_types(struct btf_file *btf);

/*
 * The prototype of a function of this file, not of its base: a CTYPE_FUNCTION whose members are the
 * named parameters and whose .target is the result. NULL if there is none, or if functions of that
 * name disagree about it.
 */
const struct type *btf_function(struct btf_file *btf, const char *name);
bool btf_has_function(struct btf_file *btf, const char *name);

/* The type of a per-CPU variable of this file: BTF has no others. NULL unless there is just one. */
const struct type *btf_variable(struct btf_file *btf, const char *name);

/* The ID by which BPF code calls that function, or 0. */
u32 btf_function_id(struct btf_file *btf, const char *name);

/* A typedef of this file, not of its base; or NULL. */
const struct type *btf_typedef(struct btf_file *btf, const char *name);

/* Adds the typedefs in this file that begin with @prefix. @names grows on the C heap. */
void btf_list_typedefs(struct btf_file *btf, const char *prefix, struct names *names);
