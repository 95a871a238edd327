/*
 * What probes on functions and statements share, in programs and in the kernel: reading the point,
 * naming the sites, and the context variables.
 */
#pragma once

#include "debuginfo/search/code_site.h"
#include "provider/uprobe/uprobes.h"

/* The forms that follow `kernel`, `module("m")` or `process`, where @more may follow `.return`. */
#define CODE_FORMS(start, more)                                                                    \
	start ".function{(s),(n)}{,.call,.exported,.return" more "}",                              \
		start ".function(s).{inline,label(s),callees,callees(n)}",                         \
		start ".function(s).callee(s){,.call,.return}",                                    \
		start ".statement{(s),(n)}{,.nearest}"

/* Counts one point's sites. Attaching fails only if the kernel refuses all of them. */
struct code_tally {
	size_t sites, refused;
};

/* The data of a site. */
struct code_probe {
	struct uprobe_placement placement; /* in a program */
	const struct code_site *code;	   /* has no .object if only kallsyms knows of it */
	const char *module;		   /* "kernel", a module's name, or a path */
	bool is_in_kernel;

	/* The rest is for the kernel. */
	u64 address;	    /* 0 in a module that is not loaded */
	const char *symbol; /* the one at its entry, where there is no DWARF */
	bool has_namesakes;
	bool allows_breakpoint;
	bool serves_return; /* it is a return, or the entry that goes with one */
	u32 instances;	    /* .maxactive(), or 0 */
	struct code_tally *tally;
};

/* The state for resolving one point to sites. */
struct code_request {
	struct resolver *resolver;
	const struct point *point;
	struct sites *sites;
	struct code_query query;
	const struct component *subject; /* `function` or `statement` */

	/* The provider sets these for each object. */
	const struct provider *provider;
	const char *prefix; /* as in struct process_file */
	struct code_probe model;
	struct site_filter filter;

	/* Sets the hook and the address. Returns NULL, or why it cannot: "" for freed code. */
	const char *(*place)(struct code_request *request, struct site *site);

	struct map entries; /* the site of each struct code_site that is an entry */
	size_t added, skipped;
	struct error first_refusal;
};

/* Fills in the rest of @request from .resolver and .point. */
bool code_request_begin(struct code_request *request, struct error *error);

/* Adds to @found what the point means in @object. */
bool code_request_find(const struct code_request *request, struct object *object,
		       struct code_sites *found, struct error *error);

/* Makes a site of one that was found, or notes why it cannot be probed. */
void code_request_add(struct code_request *request, const struct code_site *code);

/* Warns of skipped sites. Fails if none was added, and then sets @error if one was refused. */
bool code_request_end(struct code_request *request, struct error *error);

/* The data of @site if it is on a function or a statement; or NULL. */
const struct code_probe *code_probe_of(const struct site *site);

/* Warns of sites that may not fire exactly once for each pass through their source. */
void code_warn_of_inexact(const struct attachment *attachment);

/* The caller's stack pointer before the call, which is constant throughout the call. */
const struct term *code_frame_address(struct access *access);

/* The members of struct provider. */
enum lookup code_variable(struct access *access, const char *name, struct place *place);
enum lookup code_var(struct access *access, const char *name, struct place *place);
enum lookup code_hidden(struct access *access, struct hidden_variable variable,
			struct place *place);
void code_variables(struct access *access, enum variable_kind kind, struct names *names);
struct operand code_call_identity(struct access *access);
struct operand code_return_address(struct access *access);
