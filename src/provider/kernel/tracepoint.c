/*
 * kernel.trace(), on raw tracepoints. BTF names each tracepoint and types its arguments; tracefs is
 * asked only which system it belongs to.
 */
#include "provider/kernel/tracepoint.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "provider/kernel/syscall.h"
#include "provider/place/kernel_types.h"
#include "sys/tracefs.h"

static const char typedef_prefix[] = "btf_trace_";

/*
 * The kernel does not run a program inside itself, so one that served two tracepoints would miss an
 * interrupt's event during a task's. Sites share one only when loading each would be slow.
 */
enum {
	SHARED_ABOVE = 32
};

struct tracepoint {
	const char *name;
	const char *module;
	const char *task; /* the parameter that .task() names, or NULL */
	struct btf_file *btf;
	const struct type *prototype; /* once it is needed */
};

/* The systems in tracefs. Reading all their events is slow, so a few are looked up singly. */
struct systems {
	bool is_open, is_indexed;
	struct names names;
	struct map of_event;
	struct error error; /* why there are no names */
};

static struct systems *systems_open(struct resolver *resolver)
{
	struct systems *systems = resolver_state(resolver, "systems", sizeof(*systems), NULL);

	if (!systems->is_open)
		tracefs_list("events", resolver->arena, &systems->names, &systems->error);
	systems->is_open = true;
	systems->of_event.arena = resolver->arena;
	return systems;
}

static void systems_index(struct resolver *resolver, struct systems *systems)
{
	for (size_t i = 0; !systems->is_indexed && i < systems->names.count; i++) {
		AUTO_FREE char *path = xasprintf("events/%s", systems->names.items[i]);
		struct names events = {};

		tracefs_list(path, resolver->arena, &events, &systems->error);
		vec_for_each(event, &events)
			*map_put(&systems->of_event, *event) = (void *)systems->names.items[i];
	}
	systems->is_indexed = true;
}

/* NULL for a tracepoint that has no event. */
static const char *system_of(struct systems *systems, const char *name)
{
	if (systems->is_indexed)
		return map_get(&systems->of_event, name);

	/* Most are named after their system. */
	for (int likely = 1; likely >= 0; likely--) {
		vec_for_each(system, &systems->names) {
			if (starts_with(name, *system) != likely)
				continue;

			AUTO_FREE char *path = xasprintf("events/%s/%s", *system, name);

			if (faccessat(tracefs_root(&systems->error), path, F_OK, 0) == 0)
				return *system;
		}
	}
	return NULL;
}

struct search {
	struct resolver *resolver;
	const char *system, *name; /* globs; .system may be NULL */
	VEC(struct tracepoint) found;
	struct near *near;
};

static void search_module(struct search *search, const char *module)
{
	struct btf_file *btf = kernel_btf(search->resolver, module, IGNORE_ERROR);
	AUTO_VEC struct names typedefs = {};

	if (btf)
		btf_list_typedefs(btf, typedef_prefix, &typedefs);
	vec_for_each(full, &typedefs) {
		const char *name = *full + strlen(typedef_prefix);

		if (search->near)
			near_offer(search->near, name);
		else if (glob_matches(search->name, name))
			vec_push_in(search->resolver->arena, &search->found,
				    (struct tracepoint){ .name = name,
							 .module = module ?: "kernel",
							 .btf = btf });
	}
}

static void search_all(struct search *search)
{
	search_module(search, NULL);
	if (search->found.count && !is_glob(search->name))
		return;
	vec_for_each(module, kernel_btf_modules(search->resolver))
		search_module(search, *module);
}

static int compare_tracepoints(const void *a, const void *b)
{
	return strcmp(((const struct tracepoint *)a)->name, ((const struct tracepoint *)b)->name);
}

static void add_site(struct resolver *resolver, struct tracepoint *tracepoint, const char *system,
		     struct sites *sites)
{
	AUTO_FREE char *point = xasprintf("kernel.trace(\"%s%s%s\")", system ?: "",
					  system ? ":" : "", tracepoint->name);
	struct site *site = site_add(resolver, sites, &tracepoint_provider, point);

	site->hook = HOOK_RAW_TRACEPOINT;
	site->data = tracepoint;
	site->module = tracepoint->module;
	site->has_stand_in = tracepoint->task;
	site_set_string(resolver, site, SITE_NAME, tracepoint->name);
	site_set_string(resolver, site, SITE_TRACE_SYSTEM, system ?: "");
}

static bool fail_to_find(struct search *search, struct systems *systems, struct error *error)
{
	struct near near = { .wanted = search->name };

	if (!search->found.count) {
		search->near = &near;
		search_all(search);
		search->near = NULL;
		error_set(error, 0, "no tracepoint matches '%s'%s", search->name,
			  near_advice(&near));
		if (starts_with(search->name, "sys_enter_") ||
		    starts_with(search->name, "sys_exit_"))
			error_append(error, "\nfor one system call, probe syscall.NAME");
		return false;
	}
	if (!systems->names.count)
		return fail(error, "cannot tell which tracepoints are in '%s': %s", search->system,
			    systems->error.text);
	near.wanted = search->system;
	vec_for_each(system, &systems->names)
		near_offer(&near, *system);
	return fail(error, "no tracepoint in system '%s' matches '%s'%s", search->system,
		    search->name, near_advice(&near));
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	const struct component *module = point_find(point, "module");
	const char *pattern =
			   (point_find(point, "trace") ?: point_find(point, "tracepoint"))->string,
		   *colon = strchr(pattern, ':');
	struct search search = {
		.resolver = resolver,
		.system = colon ? arena_strndup(resolver->arena, pattern, colon - pattern) : NULL,
		.name = colon ? colon + 1 : pattern,
	};
	const struct component *task = point_find(point, "task");
	size_t first = sites->count;

	if (!kernel_btf(resolver, NULL, error))
		return false;
	search_all(&search);
	vec_sort(&search.found, compare_tracepoints);

	struct systems *systems = systems_open(resolver);

	if (search.found.count > SHARED_ABOVE)
		systems_index(resolver, systems);
	vec_for_each(tracepoint, &search.found) {
		const char *system = system_of(systems, tracepoint->name);

		tracepoint->task = task ? task->string : NULL;

		/* If tracefs cannot be read, a full name is taken on trust. */
		if (!systems->names.count && search.system && !is_glob(search.name))
			system = search.system;
		if ((!search.system || glob_matches(search.system, system ?: "")) &&
		    (!module || glob_matches(module->string, tracepoint->module)))
			add_site(resolver, tracepoint, system, sites);
	}
	if (!task && sites->count - first > SHARED_ABOVE &&
	    kernel_has_member(resolver, "struct bpf_raw_tp_link", "cookie"))
		for (size_t i = first; i < sites->count; i++)
			sites->items[i]->sharing = SHARING_COOKIE;
	return sites->count > first || fail_to_find(&search, systems, error);
}

/* The typedef has no parameter names, but functions that the kernel makes beside it do. */
static const struct members *parameters_of(struct tracepoint *tracepoint)
{
	static const char *const prefixes[] = { "__traceiter_", "__probestub_", "__bpf_trace_" };

	for (size_t i = 0; !tracepoint->prototype && i < ARRAY_SIZE(prefixes); i++) {
		AUTO_FREE char *name = xasprintf("%s%s", prefixes[i], tracepoint->name);

		tracepoint->prototype = btf_function(tracepoint->btf, name);
	}
	if (!tracepoint->prototype) {
		AUTO_FREE char *name = xasprintf("%s%s", typedef_prefix, tracepoint->name);

		tracepoint->prototype = type_strip(btf_typedef(tracepoint->btf, name))->target;
	}
	return type_members(tracepoint->prototype);
}

/* Parameter 0 is the tracepoint's private data, which programs do not get. */
static const char *parameter_name(struct access *access, const struct members *parameters,
				  size_t index)
{
	return parameters->items[index].name ?:
					       arena_printf(access->resolver->arena, "arg%zu", index);
}

static void variables(struct access *access, enum variable_kind kind, struct names *names)
{
	const struct members *parameters = parameters_of(access->site->data);

	for (size_t i = 1; kind & VARIABLE_PARAMETER && i < parameters->count; i++)
		vec_push_in(access->resolver->arena, names, parameter_name(access, parameters, i));
}

static enum lookup variable(struct access *access, const char *name, struct place *place)
{
	const struct members *parameters = parameters_of(access->site->data);

	for (size_t i = 1; i < parameters->count; i++) {
		if (streq(parameter_name(access, parameters, i), name) ||
		    streq(arena_printf(access->resolver->arena, "arg%zu", i), name)) {
			*place = (struct place){ PLACE_VALUE, parameters->items[i].type,
						 SPACE_KERNEL,
						 .operand = tracepoint_argument(access, i - 1) };
			return LOOKUP_FOUND;
		}
	}
	return site_no_variable(access, name);
}

static enum lookup hidden(struct access *access, struct hidden_variable which, struct place *place)
{
	const struct tracepoint *tracepoint = access->site->data;

	if (which.kind == HIDDEN_STAND_IN)
		return variable(access, tracepoint->task, place);
	return which.kind == HIDDEN_COMPAT ? syscall_find_compat(access, place) : LOOKUP_ABSENT;
}

bool tracepoint_attach(struct attachment *attachment, const char *name, u64 cookie,
		       struct error *error)
{
	int program = attachment->program(attachment, HOOK_RAW_TRACEPOINT, error);

	if (program < 0)
		return false;

	/* As in union bpf_attr, whose older versions lack the cookie. */
	struct {
		u64 name;
		u32 program, padding;
		u64 cookie;
	} attr = { .name = (uintptr_t)name, .program = program, .cookie = cookie };
	int link = (int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attr, sizeof(attr));

	if (link < 0)
		return fail_errno(error, "cannot attach to tracepoint %s", name);
	attachment->keep(attachment, link);
	return true;
}

static bool attach(struct attachment *attachment, struct error *error)
{
	for (size_t i = 0; i < attachment->count; i++) {
		const struct tracepoint *tracepoint = attachment->sites[i]->data;

		if (!tracepoint_attach(attachment, tracepoint->name, i, error))
			return false;
	}
	return true;
}

const struct provider tracepoint_provider = {
	.forms = (const char *const[]){ "kernel.trace(s){,.task(s)}",
					"{kernel,module(s)}.tracepoint(s)", NULL },
	.mechanism = "kernel_tracepoint",
	.resolve = resolve,
	.variable = variable,
	.variables = variables,
	.hidden = hidden,
	.attach = attach,
};
