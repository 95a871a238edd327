/* From where the debug info says that a value is, to the IR that finds it while a handler runs. */
#pragma once

#include "debuginfo/variable/variables.h"
#include "provider/place/place.h"

/* The place of a @type at @location. @object is NULL for a kernel that has no file. */
bool locate_place(struct access *access, struct object *object, const struct location *location,
		  const struct type *type, struct place *place);

/* Whether any piece of @location can be read at the site. */
bool locate_is_possible(const struct access *access, const struct location *location);

/* The place of a variable; a local is located at @code. The error says where else to probe. */
bool locate_variable(struct access *access, const struct code_site *code,
		     const struct code_variable *variable, struct place *place);

/* @var(@name, @module), where the name may end in "@unit". @module is as for place_cast(). */
bool locate_global(struct access *access, const char *name, const char *module,
		   struct place *place);

/* The value of one term. */
bool locate_term(struct access *access, struct object *object, const struct term *term,
		 struct operand *value);

/* Whether an address of the kernel or of a module is that of a per-CPU variable. */
bool locate_is_per_cpu(struct object *object, u64 address);

/*
 * Where an address of the kernel or of a module will be when the handler runs. For a per-CPU
 * variable, it is the per-CPU pointer.
 */
bool locate_kernel_address(struct access *access, struct object *object, u64 address,
			   struct operand *value);

/* The same for a variable of a program or library, and the current process. */
bool locate_process_address(struct access *access, struct object *object, u64 address,
			    struct operand *value);

/* HIDDEN_BIAS, at a site whose program counter is its SITE_ADDRESS as loaded. */
struct operand locate_own_bias(struct access *access);

/* The address of @offset in the thread-local block of @object, for the current thread. */
bool locate_thread_local(struct access *access, struct object *object, u64 offset,
			 struct operand *value);

/* What the current thread has in %fs or TPIDR_EL0. */
bool locate_thread_pointer(struct access *access, struct operand *thread);

/* The same on x86-64, or inside the process, with no test that it has been set. */
bool locate_thread_register(struct access *access, struct operand *thread);

/* Where an address of the kernel or of a module is now. Fails if that is not running or loaded. */
bool locate_in_kernel(struct resolver *resolver, struct object *object, u64 address, u64 *running,
		      struct error *error);

/* Steps from the current task through the members named, up to a NULL, and loads the last. */
bool locate_in_task(struct access *access, const char *const *members, struct operand *value);
#define READ_TASK(access, value, ...)                                                              \
	locate_in_task(access, (const char *const[]){ __VA_ARGS__, NULL }, value)

/* How far @object is from its link address. It is a run-time error if it is not loaded. */
bool locate_bias(struct access *access, struct object *object, struct operand *bias);

/* The same, found by build ID. If the process has not loaded it, jumps to @missing. */
bool locate_search_process(struct access *access, struct object *object, struct ir_block *missing,
			   struct operand *bias);
