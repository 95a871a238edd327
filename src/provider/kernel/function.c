/*
 * Probes on the code of the kernel and its modules. kernel.* and module().* use DWARF where it is
 * installed. Without it, and always for kprobe.*, functions come from the running kernel's symbols.
 */
#include <unistd.h>

#include "provider/code/code.h"
#include "provider/code/locate.h"
#include "provider/kernel/fentry.h"
#include "provider/kernel/kprobe_multi.h"
#include "provider/kernel/kprobes.h"
#include "provider/place/kernel_types.h"
#include "provider/place/registers.h"
#include "sys/kallsyms.h"
#include "sys/kprobe.h"

enum {
	BREAKPOINT_LIMIT = 4 /* every processor has at least this many */
};

static void name_symbol(struct code_probe *probe)
{
	struct object *object = probe->code->object;
	u64 entry = probe->code->values_address;
	const struct object_symbol *symbol = object_symbol_at(object, entry);

	if (!symbol || symbol->address != entry)
		return;
	probe->symbol = symbol->name;
	probe->has_namesakes = !object_unique_symbol(object, symbol->name);
}

static const char *place(struct code_request *request, struct site *site)
{
	struct code_probe *probe = site->data;
	const struct code_site *code = probe->code;
	struct object *object = code->object;
	bool is_live = objects_are_live(resolver_objects(request->resolver));
	struct error error;

	site->hook = HOOK_KPROBE;
	if (!object) {
		probe->address = code->address;
		return NULL;
	}
	if (!code->body && !request->query.only_names)
		name_symbol(probe);

	bool is_present =
		object_kind(object) == OBJECT_KERNEL || objects_module_is_loaded(probe->module);

	if (code->is_freed ||
	    (is_live && is_present &&
	     starts_with(object_section_at(object, code->address)->name, ".init")))
		return "";
	/* Anyone may list sites, but only root is told where the kernel is. */
	if (is_live && is_present &&
	    !locate_in_kernel(request->resolver, object, code->address, &probe->address, &error) &&
	    !geteuid())
		return arena_strdup(request->resolver->arena, error.text);
	if (!code->refusal)
		return NULL;
	site->hook = HOOK_PERF_EVENT;
	site_set_string(request->resolver, site, SITE_MECHANISM, "perf_event");
	return code->takes_breakpoint && probe->allows_breakpoint && (is_present || !is_live) ?
		       NULL :
		       code->refusal;
}

static void set_module(struct code_request *request, const char *module)
{
	struct arena *arena = request->resolver->arena;
	const char *family = request->point->components.items[0].name;

	request->model.module = module;
	request->prefix = family;
	if (point_find(request->point, "module"))
		request->prefix = arena_printf(arena, "%smodule(\"%s\")",
					       streq(family, "kprobe") ? "kprobe." : "", module);
}

static void add_from_object(struct code_request *request, struct object *object,
			    struct error *error)
{
	AUTO_VEC struct code_sites found = {};
	size_t breakpoints = 0;

	set_module(request, object_name(object));
	code_request_find(request, object, &found, error);
	vec_for_each(code, &found)
		breakpoints += (*code)->takes_breakpoint;
	/* Hardware breakpoints are scarce, so a broad pattern gets none. */
	request->model.allows_breakpoint =
		breakpoints <= BREAKPOINT_LIMIT &&
		(!is_glob(request->query.function) || found.count <= BREAKPOINT_LIMIT);
	vec_for_each(code, &found)
		code_request_add(request, *code);
}

static void add_symbol(struct code_request *request, struct kallsyms *kallsyms,
		       const struct kernel_symbol *symbol, u64 address)
{
	struct arena *arena = request->resolver->arena;
	struct code_site *entry = arena_new(arena, struct code_site), *code = entry;

	*entry = (struct code_site){
		.address = address,
		.moment = address == symbol->address ? MOMENT_ENTRY : MOMENT_INSIDE,
		.function = arena_strndup(arena, symbol->name, symbol_stem_length(symbol->name)),
	};
	if (request->query.is_return) {
		code = arena_copy(arena, entry, sizeof(*entry));
		code->moment = MOMENT_RETURNED;
		code->entry = entry;
	}
	set_module(request, symbol->module ?: "kernel");
	request->model.symbol = symbol->name;
	for (const struct kernel_symbol *other = kallsyms_find(kallsyms, symbol->name); other;
	     other = other->namesake)
		request->model.has_namesakes |=
			other != symbol && kernel_symbol_is_code(other) &&
			streq(other->module ?: "kernel", request->model.module);
	code_request_add(request, code);
	request->model.symbol = NULL;
	request->model.has_namesakes = false;
}

/* Whether a symbol is in @module, which is NULL for the kernel with all of its modules. */
static bool is_in(const struct kernel_symbol *symbol, const char *module)
{
	const char *own = symbol->module ?: "kernel";

	return kernel_symbol_is_code(symbol) && (module ? streq(own, module) : !streq(own, "bpf"));
}

/*
 * kallsyms has labels too, and the padding before functions; a return probe on one would crash.
 * BTF lists most functions, but not one whose prototype it is unsure of.
 */
static bool is_function(struct code_request *request, const struct kernel_symbol *symbol,
			const char *stem)
{
	struct btf_file *btf = kernel_btf(request->resolver, symbol->module, IGNORE_ERROR);

	return !streq(stem, symbol->name) || !btf || btf_has_function(btf, stem) ||
	       traceable_has(kprobe_multi_traceable(request->resolver), symbol->address);
}

static bool symbol_matches(struct code_request *request, const struct kernel_symbol *symbol)
{
	const char *pattern = request->query.function, *name = symbol->name;

	if (strncmp(pattern, name, strcspn(pattern, "*?[\\")) != 0)
		return false;
	if (streq(pattern, name))
		return true;
	if (symbol_is_fragment(name) || starts_with(name, "__pfx_") ||
	    (request->query.only_exported && symbol->kind == 't'))
		return false;

	AUTO_FREE char *stem = xasprintf("%.*s", (int)symbol_stem_length(name), name);

	return glob_matches(pattern, stem) && is_function(request, symbol, stem);
}

static bool is_freed(struct kallsyms *kallsyms, const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *end = kallsyms_find(kallsyms, "_etext");

	return !symbol->module && end && symbol->address >= end->address;
}

/* An alias for a whole subsystem has hundreds of plain names, so each is looked up. */
static void find_candidates(struct kallsyms *kallsyms, const char *pattern,
			    struct kernel_symbols *candidates)
{
	if (!strpbrk(pattern, "*?[\\")) {
		kallsyms_find_code(kallsyms, pattern, candidates);
		return;
	}
	vec_for_each(symbol, &kallsyms->symbols)
		vec_push(candidates, symbol);
}

static void add_from_kallsyms(struct code_request *request, const char *module, struct error *error)
{
	struct kallsyms *kallsyms = kallsyms_running(error);
	struct near near = { .wanted = request->query.function };
	size_t before = request->added;
	AUTO_VEC struct kernel_symbols candidates = {};
	u64 last = 0;

	if (!kallsyms)
		return;
	find_candidates(kallsyms, request->query.function, &candidates);
	vec_for_each(candidate, &candidates) {
		const struct kernel_symbol *symbol = *candidate;

		if (symbol->address != last && is_in(symbol, module) &&
		    symbol_matches(request, symbol) && !is_freed(kallsyms, symbol)) {
			add_symbol(request, kallsyms, symbol, symbol->address);
			last = symbol->address;
		}
	}
	if (request->added > before)
		return;
	for (size_t i = 0;
	     !is_glob(near.wanted) && !request->point->optional && i < kallsyms->symbols.count; i++)
		if (is_in(&kallsyms->symbols.items[i], module))
			near_offer(&near, kallsyms->symbols.items[i].name);
	error_set(error, 0, "no symbol of %s matches %s%s; it may be inlined",
		  module && !streq(module, "kernel") ? module : "the kernel", near.wanted,
		  near_advice(&near));
}

static void add_absolute(struct code_request *request, struct error *error)
{
	struct kallsyms *kallsyms = kallsyms_running(error);
	u64 address = request->subject->number;
	const struct kernel_symbol *symbol = kallsyms ? kallsyms_at(kallsyms, address) : NULL;

	if (symbol && is_in(symbol, NULL) && !is_freed(kallsyms, symbol))
		add_symbol(request, kallsyms, symbol, address);
	else if (kallsyms)
		error_set(error, 0, "the kernel has no code at %#" PRIx64, address);
}

static bool needs_dwarf(const struct code_request *request)
{
	const struct code_query *query = &request->query;

	return request->subject->type == TYPE_LONG || query->file || query->only_inlines ||
	       query->label || query->callee;
}

/* @name is "kernel", a module's name or path, or NULL for whatever is loaded. */
static void add_from(struct code_request *request, const char *name, struct error *error)
{
	struct objects *objects = resolver_objects(request->resolver);
	const char *module = name ? objects_module_name(request->resolver->arena, name) : NULL;
	bool has_symbols = objects_are_live(objects) && !needs_dwarf(request) &&
			   (!module || streq(module, "kernel") || objects_module_is_loaded(module));

	if (has_symbols && point_find(request->point, "kprobe")) {
		add_from_kallsyms(request, module, error);
		return;
	}

	struct error absence;
	struct object *object = !name || streq(name, "kernel") ?
					objects_kernel(objects, &absence) :
					objects_module(objects, name, &absence);

	if (object) {
		add_from_object(request, object, error);
	} else if (has_symbols && !(name && strchr(name, '/'))) {
		add_from_kallsyms(request, module, error);
		error_append(error, "\n%s", absence.text);
	} else {
		*error = absence;
	}
}

/* A pattern means the loaded modules that match it, or with none of those the installed ones. */
static void add_from_modules(struct code_request *request, const char *pattern, struct error *error)
{
	struct objects *objects = resolver_objects(request->resolver);
	struct names names = {};
	bool only_loaded = false;

	objects_find_modules(objects, pattern, &names, request->resolver->arena);
	names_sort(&names);
	vec_for_each(name, &names)
		only_loaded |= objects_are_live(objects) && objects_module_is_loaded(*name);
	vec_for_each(name, &names)
		if (!only_loaded || objects_module_is_loaded(*name))
			add_from(request, *name, error);
	if (!names.count)
		error_set(error, 0, "kernel %s has no module that matches %s",
			  objects_release(objects), pattern);
	else if (names.count > 1)
		error_set(error, 0, "no module that matches %s has such code", pattern);
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	struct code_request request = { resolver, point, sites,
					.provider = &kernel_function_provider, .place = place };
	const struct component *module = point_find(point, "module");
	const struct component *instances = point_find(point, "maxactive");
	bool is_kprobe = point_find(point, "kprobe");

	if (!code_request_begin(&request, error))
		return false;
	if (instances && (instances->number < 1 || instances->number > KPROBE_INSTANCE_LIMIT))
		return fail(error, ".maxactive must be from 1 to %d", KPROBE_INSTANCE_LIMIT);
	request.model.is_in_kernel = true;
	request.model.serves_return = request.query.is_return;
	request.model.instances = instances ? instances->number : 0;
	request.query.only_calls |= is_kprobe;
	if (point_find(point, "absolute"))
		add_absolute(&request, error);
	else if (module && is_glob(module->string))
		add_from_modules(&request, module->string, error);
	else
		add_from(&request, module ? module->string : is_kprobe ? NULL : "kernel", error);
	for (size_t i = sites->count - request.added; i < sites->count; i++)
		fentry_note_site(resolver, sites->items[i]);
	if (request.query.is_return)
		kprobe_multi_expect_returns(resolver, request.added);
	return code_request_end(&request, error);
}

/* Not every way of attaching passes the register that would tell. */
static enum lookup hidden(struct access *access, struct hidden_variable variable,
			  struct place *place)
{
	if (variable.kind == HIDDEN_USER_MODE)
		return found_number(ir_constant(0), place);
	return code_hidden(access, variable, place);
}

/*
 * On aarch64, kprobe_multi passes no stack pointer at a return. The caller's frame pointer serves
 * as well there, since the kernel always keeps one.
 */
static struct operand identify_call(struct access *access)
{
	const struct machine *machine = machine_host();

	if (machine->elf == EM_AARCH64 && code_probe_of(access->site)->serves_return)
		return registers_read(access, machine->frame_pointer);
	return code_call_identity(access);
}

const struct provider kernel_function_provider = {
	.forms =
		(const char *const[]){
			CODE_FORMS("{kernel,module(s)}", "{,.maxactive(n)}"),
			"kprobe{,.module(s)}.function(s){,.call,.return{,.maxactive(n)}}",
			"{kernel,kprobe}.statement(n).absolute",
			NULL,
		},
	.mechanism = "kprobe",
	.return_mechanism = "kretprobe",
	.resolve = resolve,
	.variable = code_variable,
	.variables = code_variables,
	.hidden = hidden,
	.var = code_var,
	.call_identity = identify_call,
	.runs_newest_first = true,
	.attach = kprobes_attach,
	.count_missed = kprobes_count_missed,
};
