/*
 * The interface of a virtual machine. Each is one file, NAME.c, and is listed in abi/vm.h. The file
 * defines a struct vm_type called NAME_vm, and these routines, which are rows of abi/routines.def:
 *
 * rt_NAME_step(walk)
 *	The unwinder is at code that is in no file. If that is this virtual machine's, it adds the
 *	frames there with vm_add_frame(), goes on with vm_return(), and returns an enum
 *trace_ending. Otherwise it returns UNWIND_NOT_FOLLOWED.
 *
 * rt_NAME_list(walk)
 *	Only if it keeps frames apart from the native stack. It reads the thread's with
 *	vm_list_frame(), and says with vm_anchor() which native frames run them.
 *
 * rt_NAME_name(walk, address, offset)
 *	Returns the place of a frame that either of those gave, from rt_vm_keep_place(); or
 *	VM_UNREADABLE, VM_HIDDEN or VM_INVALID. Memory is reused, so an address is no key for a
 *cache.
 *
 * The routines run in handlers and in user space. They use only stack/routines/vm.h.
 */
#pragma once

#include "abi/vm.h"
#include "debuginfo/elf/object.h"

/* A process, and where it has loaded a virtual machine's file. */
struct vm_loaded {
	int pid;
	u64 bias;
};

enum vm_answer {
	VM_DESCRIBED,
	VM_INEXACT, /* it is described, and the error is advice for an inexact innermost frame */
	VM_NOT_YET, /* the process has not got far enough */
	VM_REFUSED, /* the error says why, in words that can follow "because" */
};

struct vm_type {
	const char *name;     /* as in "Python frames" */
	const char *label;    /* what its frames show in place of a file */
	const char *marker;   /* a symbol that only its file defines */
	const char *files[2]; /* patterns for that file's usual base names */

	/* A library of the command, and the path from its folder to the file that it will load. */
	const char *launcher, *launched;

	/*
	 * Fills in a zeroed layout of .layout_size bytes, but for the first three members. If
	 * .reads_process is false, the file says it all and @process is NULL.
	 */
	enum vm_answer (*describe)(struct object *object, const struct vm_loaded *process,
				   struct vm_layout *layout, struct error *error);
	size_t layout_size;
	bool reads_process;
};

#define X(name) extern const struct vm_type name##_vm;
VMS(X)
#undef X

/*
 * A symbol that @object exports, or that a static program defines; its address is 0 if there is
 * none. Every file is asked for the markers, so unlike object_symbol() this builds no index.
 */
struct object_symbol vm_find_symbol(struct object *object, const char *name);

/* Whether it imports a symbol that matches one of @patterns, which begin with no wildcard. */
bool vm_imports_any(struct object *object, const char *const *patterns);

/* Reads the memory of a live process. A failure sets errno. */
bool vm_read_process(int pid, void *to, size_t size, u64 address);
