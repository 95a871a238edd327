/* process.function() and process.statement(): probes on the code of programs and libraries. */
#include "debuginfo/exits.h"
#include "debuginfo/linking.h"
#include "provider/code.h"

extern const struct provider function_provider;

static const char *place(struct code_request *request UNUSED, struct site *site)
{
	struct code_probe *probe = site->data;
	const struct code_site *code = probe->code;

	site->hook = uprobes_hook();
	probe->placement.target.is_return = code->moment == MOMENT_RETURNED;
	if (!object_file_offset(code->object, code->address, &probe->placement.probe.offset))
		return "that code is not in the file";
	return code->refusal;
}

/* An exception can pass through a library's function on its way between two of the program's. */
static enum trampolines choose_trampolines(struct resolver *resolver,
					   const struct process_file *file)
{
	struct error ignored;
	struct object *command = resolver->command ? objects_program(resolver_objects(resolver),
								     resolver->command, &ignored) :
						     NULL;

	if (exits_must_avoid_trampolines(file->object))
		return TRAMPOLINES_NEVER;
	if (!linking_is_library(file->object))
		return TRAMPOLINES_FOR_TAIL_CALLS;
	if ((file->program && exits_must_avoid_trampolines(file->program)) ||
	    (command && exits_must_avoid_trampolines(command)))
		return TRAMPOLINES_NEVER;
	return TRAMPOLINES_AS_LAST_RESORT;
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	struct code_request request = { resolver, point, sites, .provider = &function_provider,
					.place = place };
	struct process_files files = {};

	if (!code_request_begin(&request, error) ||
	    !process_files_find(resolver, point, &files, error))
		return false;
	vec_for_each(file, &files) {
		struct code_sites found = {};

		request.prefix = file->prefix;
		request.filter = file->filter;
		request.model.module = object_path(file->object);
		request.model.placement.target =
			(struct uprobe_target){ .path = request.model.module, .pid = file->pid };
		if (object_kind(file->object) != OBJECT_PROGRAM)
			return fail(error,
				    "%s is part of the kernel; use kernel or module(\"NAME\")",
				    request.model.module);
		if (request.query.is_return)
			request.query.trampolines = choose_trampolines(resolver, file);
		code_request_find(&request, file->object, &found, error);
		code_request_add(&request, &found);
		vec_free(&found);
	}
	return code_request_end(&request, error);
}

/* Of the lines that begin on one instruction, the kernel runs the last that was attached first. */
static bool attach(struct attachment *attachment, struct error *error)
{
	size_t count = attachment->count;
	AUTO_FREE struct uprobe_placement *placements = xcalloc(count, sizeof(*placements));

	code_warn_of_inexact(attachment);
	for (size_t i = 0; i < count; i++) {
		placements[count - 1 - i] = code_probe_of(attachment->sites[i])->placement;
		placements[count - 1 - i].probe.cookie = i;
	}
	return uprobes_attach(attachment, placements, count, error);
}

const struct provider function_provider = {
	.forms = (const char *const[]){ CODE_FORMS("process{,(s),(n)}{,.library(s)}", ""), NULL },
	.resolve = resolve,
	.variable = code_variable,
	.variables = code_variables,
	.module = code_module,
	.call_identity = code_call_identity,
	.runs_newest_first = true,
	.attach = attach,
};
