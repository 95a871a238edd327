/* From a probe point to a query, and from the code sites that answer it to the provider's sites. */
#include "debuginfo/code/body.h"
#include "debuginfo/search/full_name.h"
#include "debuginfo/variable/variables.h"
#include "provider/code/code.h"
#include "provider/code/renamed.h"

enum {
	CALLEE_DEPTH_LIMIT = 64
};

static const char *string_of(const struct point *point, const char *name)
{
	const struct component *component = point_find(point, name);

	return component ? component->string : NULL;
}

bool code_request_begin(struct code_request *request, struct error *error)
{
	const struct point *point = request->point;
	const struct component *callees = point_find(point, "callees");
	struct code_query *query = &request->query;
	struct arena *arena = request->resolver->arena;

	request->subject = point_find(point, "function") ?: point_find(point, "statement");
	request->entries.arena = arena;
	request->model.tally = arena_new(arena, struct code_tally);
	*query = (struct code_query){
		.diagnostics = request->resolver->diagnostics,
		.function = "",
		.is_statement = streq(request->subject->name, "statement"),
		.is_nearest = point_find(point, "nearest"),
		.only_calls = point_find(point, "call"),
		.only_inlines = point_find(point, "inline"),
		.only_exported = point_find(point, "exported"),
		.is_return = point_find(point, "return"),
		.only_names = request->resolver->only_names,
		.label = string_of(point, "label"),
		.callee = callees ? "*" : string_of(point, "callee"),
	};
	if (query->callee)
		query->callee = arena_strndup(arena, query->callee, strcspn(query->callee, "@"));
	if (callees && callees->type == TYPE_LONG) {
		if (callees->number < 1 || callees->number > CALLEE_DEPTH_LIMIT)
			return fail(error, "the depth of .callees must be from 1 to %d",
				    CALLEE_DEPTH_LIMIT);
		query->callee_depth = callees->number;
	}
	return request->subject->type == TYPE_LONG ||
	       code_query_parse(arena, request->subject->string, query, error);
}

bool code_request_find(const struct code_request *request, struct object *object,
		       struct code_sites *found, struct error *error)
{
	if (request->subject->type == TYPE_STRING)
		return code_sites_find(object, &request->query, found, error);
	return code_sites_find_address(object, &request->query, request->subject->number, found,
				       error);
}

static void add_argument(struct text *name, const char *component, const struct code_site *code,
			 int line)
{
	AUTO_TEXT struct text argument = {};

	text_add_string(&argument, code->function);
	if (code->file)
		text_printf(&argument, "@%s:%d", code->file, line);
	text_add_char(name, '.');
	component_print(component, text_string(&argument), name);
}

static void name_site(const struct code_request *request, const struct code_site *code,
		      struct text *name)
{
	static const char *const suffixes[] = { "call",	  "inline",  "exported",
						"return", "nearest", "absolute" };
	const struct component *subject = request->subject;

	text_add_string(name, request->prefix);
	if (subject->type == TYPE_LONG)
		text_printf(name, ".%s(%#" PRIx64 ")", subject->name, subject->number);
	else if (code->caller)
		add_argument(name, subject->name, code->caller, code->caller->line);
	else
		add_argument(name, subject->name, code,
			     code->label ? code->scope->function->line : code->line);
	if (code->caller)
		add_argument(name, "callee", code, code->line);
	if (code->label)
		component_print(".label", code->label, name);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (point_find(request->point, suffixes[i]))
			text_printf(name, ".%s", suffixes[i]);
}

/* A site that is in no list yet; or NULL, with the reason in *@refusal. */
static struct site *make_site(struct code_request *request, const struct code_site *code,
			      const char *name, const char **refusal)
{
	struct resolver *resolver = request->resolver;
	struct site *site = site_add(resolver, &(struct sites){}, request->provider, name);
	struct code_probe *probe = arena_copy(resolver->arena, &request->model, sizeof(*probe));

	probe->code = code;
	site->data = probe;
	site->sharing = SHARING_COOKIE;
	site->filter = request->filter;
	site->module = probe->module;
	site->object = code->object;
	site_set_string(resolver, site, SITE_FUNCTION, code->function);
	site_set_string(resolver, site, SITE_FULL_FUNCTION, full_name_of_site(code));
	site_set_number(resolver, site, SITE_ADDRESS, (s64)code->address);
	*refusal = request->place(request, site);
	if (probe->address)
		site_set_number(resolver, site, SITE_KERNEL_ADDRESS, (s64)probe->address);
	return *refusal ? NULL : site;
}

/*
 * Where a return's entry probe goes: normally the first instruction, since a prologue changes the
 * argument registers and past it only unwind rules can find the frame.
 */
static const struct code_site *choose_entry(const struct code_site *code)
{
	const struct code_site *entry = code->entry;

	if (entry && (entry->moment != MOMENT_INSIDE || code->body->unit->language == LANGUAGE_GO))
		return entry;

	const struct code_site *first = code_site_first(code->body);

	return entry && variables_count_missing(first) && location_frame_address(entry) ? entry :
											  first;
}

/* The returns of a function share its entry, and so do its statements. */
static const struct site *find_entry(struct code_request *request, const struct code_site *code,
				     const char *name)
{
	void **known = map_put_number(&request->entries,
				      code->entry ? (uintptr_t)code->entry : (uintptr_t)code->body);
	const char *refusal;

	if (!*known)
		*known = make_site(request, choose_entry(code), name, &refusal);
	return *known;
}

static void report_site(const char *name, const struct code_site *code)
{
	const struct object_symbol *symbol = object_symbol_at(code->object, code->address);
	const struct object_section *section = object_section_at(code->object, code->address);
	AUTO_TEXT struct text text = {};

	if (symbol)
		text_printf(&text, "%s+%#" PRIx64 ", ", symbol->name,
			    code->address - symbol->address);
	text_printf(&text, "%s+%#" PRIx64, section->name, code->address - section->address);
	if (code->moved)
		text_printf(&text, ", %u bytes on from a jump label", code->moved);
	if (code->refusal)
		text_printf(&text, ", by a hardware breakpoint: %s", code->refusal);
	diag_verbose(2, "%s is at %s", name, text.bytes);
}

static enum pairing choose_pairing(const struct site *site)
{
	const struct code_probe *probe = code_probe_of(site);

	if (probe->code->moment == MOMENT_RETURNED && !probe->is_in_kernel)
		return PAIRING_CALLER;
	return probe->code->needs_entry ? PAIRING_REQUIRED : PAIRING_RETURN;
}

void code_request_add(struct code_request *request, const struct code_site *code)
{
	AUTO_TEXT struct text name = {};
	const char *refusal;

	name_site(request, code, &name);

	struct site *site = make_site(request, code, name.bytes, &refusal);

	if (!site) {
		const char *reason = *refusal ? refusal : "that code ran at start-up, and is freed";

		if (!request->skipped)
			error_set(&request->first_refusal, 0, "%s: %s", name.bytes, reason);
		request->skipped += *refusal != '\0';
		diag_verbose(1, "skipped %s: %s", name.bytes, reason);
		return;
	}
	if (process_diagnostics.verbosity > 1 && code->object)
		report_site(name.bytes, code);
	if (code->entry) {
		site->entry = find_entry(request, code, name.bytes);
		site->pairing = choose_pairing(site);
		site_set_number(request->resolver, site, SITE_IS_RETURN, true);
	} else if (code->moment == MOMENT_INSIDE && code->body) {
		site->entry = find_entry(request, code, name.bytes);
		site->pairing = PAIRING_INSIDE;
	}
	vec_push_in(request->resolver->arena, request->sites, site);
	request->added++;
	request->model.tally->sites++;
}

bool code_request_end(struct code_request *request, struct error *error)
{
	if (request->first_refusal.text[0] && !request->added)
		return fail(error, "cannot probe %s", request->first_refusal.text);
	if (request->skipped)
		sites_report_skipped(request->resolver, request->skipped,
				     request->skipped + request->added,
				     request->first_refusal.text);
	if (!request->added && request->model.is_in_kernel && !request->point->optional)
		advise_renamed_function(request->resolver, request->query.function, error);
	return request->added > 0;
}

const struct code_probe *code_probe_of(const struct site *site)
{
	return site && site->provider->variable == code_variable ? site->data : NULL;
}

static bool is_inexact(const struct site *site)
{
	const struct code_site *code = code_probe_of(site)->code;

	return (code->is_inline || code->label || strstr(site->point, ".statement(")) &&
	       code->body && code->body->is_optimised && !code->body->unit->is_from_gcc;
}

void code_warn_of_inexact(const struct attachment *attachment)
{
	bool *has_warned =
		resolver_state(attachment->resolver, "inexact sites", sizeof(bool), NULL);

	for (size_t i = 0; i < attachment->count && !*has_warned; i++) {
		*has_warned = is_inexact(attachment->sites[i]);
		if (*has_warned)
			report_warning_to(
				attachment->resolver->diagnostics,
				"%s may not fire once for each pass through its source\n"
				"Only GCC marks where lines and inlined calls begin in "
				"optimised code.\n"
				"For exact counts, probe a function that is not inlined, or "
				"build with -O0.",
				attachment->sites[i]->point);
	}
}
