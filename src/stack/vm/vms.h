/*
 * The virtual machines of traced processes. This recognizes their files, tells handlers which
 * process has which, and turns the places that handlers have named into text.
 */
#pragma once

#include "abi/stacks.h"
#include "base/diag.h"
#include "symbols/mapped.h"
#include "sys/loop.h"
#include "sys/process_events.h"

struct vms;

/* @loop is for asking again about a process that is only starting. It may be NULL. */
struct vms *vms_create(struct stack_memory *memory, struct loop *loop,
		       struct diagnostics *diagnostics);
void vms_destroy(struct vms *vms);

/* Whether @object is the file of a virtual machine, of any version. */
bool vms_is_vm(struct object *object);

/* Says that handlers lack the routines for virtual machines. Any that appears gets a warning. */
void vms_expect_none(struct vms *vms);

/* Each takes in what it is given: a file, a mapping of code, or a fork or an exec. */
void vms_note_file(struct vms *vms, const struct mapped_file *mapped);
void vms_note_mapping(struct vms *vms, int pid, const struct maps_entry *mapping);
void vms_note_event(struct vms *vms, const struct process_event *event);

/* Takes in all that a process has mapped now. */
void vms_scan(struct vms *vms, int pid);

/* Asks again about the processes that were starting. */
void vms_catch_up(struct vms *vms);

/* The file of a virtual machine that a program with @library will load, to be freed; or NULL. */
char *vms_launched_by(const char *library);

/* Warns, once for each file, if @trace is of a virtual machine whose frames it cannot have. */
void vms_note_trace(struct vms *vms, const struct trace *trace);

/* A struct vm_place as text, which has no control characters. */
struct vm_line {
	const char *name, *label;
	const char *file; /* or NULL */
	u32 line;	  /* or 0 */
};

/* That of a frame with TRACE_VM, which lasts as long as @vms. NULL if it has no name. */
const struct vm_line *vms_line(struct vms *vms, const struct trace_frame *frame);
