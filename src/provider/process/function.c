/* process.function() and process.statement(): probes on the code of programs and libraries. */
#include "arch/registers.h"
#include "provider/code/code.h"

static void add_repeat(struct code_request *request, struct site *site, u64 address, bool is_repeat)
{
	struct resolver *resolver = request->resolver;
	struct site *repeat =
		site_add(resolver, &(struct sites){}, &function_provider, site->point);
	struct code_probe *probe = arena_copy(resolver->arena, site->data, sizeof(*probe));

	object_file_offset(probe->code->object, address, &probe->placement.probe.offset);
	repeat->data = probe;
	repeat->hook = site->hook;
	repeat->sharing = site->sharing;
	repeat->entry = site;
	site_set_number(resolver, repeat, SITE_IS_REPEAT, is_repeat);
	vec_push_in(resolver->arena, &site->repeats, repeat);
}

static u64 context_words(u64 registers)
{
	u64 words = 0;

	for (unsigned number = 0; number < machine_host()->general_count; number++)
		words |= (registers >> number & 1)
			 << machine_host()->registers[number].offset / sizeof(u64);
	return words;
}

static const char *place(struct code_request *request, struct site *site)
{
	struct code_probe *probe = site->data;
	const struct code_site *code = probe->code;
	struct instruction call;

	site->hook = uprobes_hook();
	site->calls_migrate = true;
	site->changed_context = context_words(code->changed_registers);
	site->changed_memory = code->changed_memory;
	if (!object_file_offset(code->object, code->address, &probe->placement.probe.offset))
		return "that code is not in the file";
	if (code->moment == MOMENT_CALLING && flow_instruction(code->object, code->address, &call))
		site_set_number(request->resolver, site, SITE_CALL_LENGTH, call.length);
	vec_for_each(repeat, &code->repeats) {
		add_repeat(request, site, repeat->branch, true);
		if (repeat->not_taken)
			add_repeat(request, site, repeat->not_taken, false);
	}
	return code->refusal;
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
		AUTO_VEC struct code_sites found = {};

		request.prefix = file->prefix;
		request.filter = file->filter;
		request.model.module = object_path(file->object);
		request.model.placement =
			(struct uprobe_placement){ .object = file->object, .pid = file->pid };
		if (object_kind(file->object) != OBJECT_PROGRAM)
			return fail(error,
				    "%s is part of the kernel; use kernel or module(\"NAME\")",
				    request.model.module);
		code_request_find(&request, file->object, &found, error);
		vec_for_each(code, &found)
			code_request_add(&request, *code);
	}
	return code_request_end(&request, error);
}

static bool attach(struct attachment *attachment, struct error *error)
{
	if (attachment->sites[0]->pairing != PAIRING_CALLER)
		code_warn_of_inexact(attachment);
	return uprobes_attach(attachment, error);
}

const struct provider function_provider = {
	.forms = (const char *const[]){ CODE_FORMS("process{,(s),(n)}{,.library(s)}", ""), NULL },
	.mechanism = "uprobe",
	.return_mechanism = "uretprobe",
	.resolve = resolve,
	.variable = code_variable,
	.variables = code_variables,
	.hidden = code_hidden,
	.var = code_var,
	.call_identity = code_call_identity,
	.return_address = code_return_address,
	.runs_newest_first = true,
	.attach = attach,
};
