/*
 * Keeps a process's patches in step with the files that it has mapped. Besides the client's sites
 * there are *hooks*: in the loader, to learn of libraries, and in libc, to learn of seccomp
 * filters.
 */
#include <sys/auxv.h>

#include "base/search.h"
#include "patch/state.h"

/* A module that the process should have. */
struct wanted_module {
	struct patch_file *file;
	u64 bias;
	struct patch_spots spots;
};

struct survey {
	struct patch_space *space;
	struct patch_maps maps;
	VEC(struct wanted_module) wanted;
	bool has_sites;
	u64 loader_state;
};

static void survey_free(struct survey *survey)
{
	vec_for_each(module, &survey->wanted)
		vec_free(&module->spots);
	vec_free(&survey->wanted);
	memory_free_maps(&survey->maps);
}

static struct wanted_module *find_wanted(const struct survey *survey, const struct patch_file *file,
					 u64 bias)
{
	vec_for_each(module, &survey->wanted)
		if (module->file == file && module->bias == bias)
			return module;
	return NULL;
}

static struct patch_spots *spots_of(struct survey *survey, struct patch_file *file, u64 bias)
{
	if (!find_wanted(survey, file, bias))
		vec_push(&survey->wanted, (struct wanted_module){ .file = file, .bias = bias });
	return &find_wanted(survey, file, bias)->spots;
}

/* Whether @mapping tells where the code at @address of its file runs. */
static bool find_bias(const struct survey *survey, const struct patch_file *file,
		      const struct maps_entry *mapping, u64 address, u64 *bias)
{
	u64 offset, base;

	if (mapping->shared || !object_file_offset(file->object, address, &offset))
		return false;
	*bias = mapping->start + (offset - mapping->offset) - address;
	if (mapping->executable)
		return offset - mapping->offset < mapping->end - mapping->start;
	if (mapping->offset || !object_address_of_offset(file->object, 0, &base))
		return false;

	/* Some programs move their code to anonymous memory, for the sake of huge pages. */
	const struct maps_entry *copy =
		memory_mapping_at(&survey->maps, mapping->start - base + address);

	*bias = mapping->start - base;
	return copy && copy->executable && !copy->shared && copy->inode != mapping->inode &&
	       (!copy->inode || starts_with(copy->path, "/anon_hugepage"));
}

static void want_sites(struct survey *survey, struct patch_file *file,
		       const struct maps_entry *mapping)
{
	AUTO_VEC struct patch_spots extras = {};
	u64 bias;

	vec_for_each(extra, &survey->space->extras)
		if (extra->file == file)
			vec_push(&extras, extra->spot);

	const struct patch_spot *first = file->spots.count ? file->spots.items : extras.items;

	if (!first || !find_bias(survey, file, mapping, first->address, &bias) ||
	    find_wanted(survey, file, bias))
		return;

	struct patch_spots *spots = spots_of(survey, file, bias);

	vec_for_each(spot, &file->spots)
		vec_push(spots, *spot);
	vec_for_each(spot, &extras)
		vec_push(spots, *spot);
	survey->has_sites = true;
}

/* A hook comes after the sites at its instruction, whose handlers a new filter may put an end to.
 */
static bool want_hook(struct survey *survey, struct patch_file *file,
		      const struct maps_entry *mapping, struct patch_spot hook, u64 *bias)
{
	if (!hook.address || !find_bias(survey, file, mapping, hook.address, bias))
		return false;
	hook.order = UINT64_MAX;
	hook.flags = RECORD_IS_HOOK;
	vec_push(spots_of(survey, file, *bias), hook);
	return true;
}

#define HOOK(at, label, question)                                                                  \
	(struct patch_spot)                                                                        \
	{                                                                                          \
		.address = (at), .entry = TRAMPOLINE_AT(label), .cookie = (question)               \
	}

/* A mapping of the dynamic loader; or of the program, if that has none. */
static const struct maps_entry *find_loader(const struct survey *survey)
{
	return memory_mapping_at(&survey->maps, memory_auxiliary(survey->space, AT_BASE) ?:
							memory_auxiliary(survey->space, AT_ENTRY));
}

static void want_hooks(struct survey *survey, int tid)
{
	struct patcher *patcher = survey->space->patcher;
	bool has_sites = survey->has_sites || survey->space->has_entered;
	bool watches_filters = has_sites && patcher->options.syscall_count;

	if (!watches_filters && !patcher->has_library_sites &&
	    !(has_sites && patcher->options.counts_loads))
		return;

	const struct maps_entry *loader = find_loader(survey);
	u64 bias;

	vec_for_each(mapping, &survey->maps.all) {
		bool is_loader = loader && mapping->inode == loader->inode &&
				 mapping->device == loader->device;
		bool is_libc =
			strstr(mapping->path, "/libc.so") || strstr(mapping->path, "/libc-2.");
		struct patch_file *file =
			mapping->executable && (is_loader || (is_libc && watches_filters)) ?
				files_find(patcher, tid, mapping, true) :
				NULL;

		if (file && is_loader &&
		    want_hook(survey, file, mapping, HOOK(file->loader_hook, ask, QUESTION_LOADER),
			      &bias))
			survey->loader_state =
				file->loader_state ? file->loader_state + bias : UINT64_MAX;
		if (file && watches_filters) {
			want_hook(survey, file, mapping,
				  HOOK(file->prctl, on_prctl, QUESTION_PRCTL), &bias);
			want_hook(survey, file, mapping,
				  HOOK(file->syscall, on_syscall, QUESTION_SYSCALL), &bias);
		}
	}
}

static void survey_take(struct survey *survey)
{
	struct patch_space *space = survey->space;
	int tid = space->tasks.items[0]->tid;

	memory_read_maps(space, &survey->maps);
	vec_for_each(mapping, &survey->maps.all) {
		struct patch_file *file = files_find(space->patcher, tid, mapping, false);

		if (file)
			want_sites(survey, file, mapping);
	}
	want_hooks(survey, tid);
}

/* Code that has moved to anonymous memory may look gone, but then it has taken its jumps along. */
static bool is_current(const struct survey *survey, const struct patch_module *module)
{
	const struct wanted_module *wanted = find_wanted(survey, module->file, module->bias);

	if (wanted && wanted->spots.count > module->spot_count)
		return false;
	return module->area ? area_is_live(survey->space, module->area) : wanted != NULL;
}

static bool is_patched(const struct patch_space *space, const struct wanted_module *wanted)
{
	vec_for_each(module, &space->modules)
		if (module->file == wanted->file && module->bias == wanted->bias)
			return true;
	return false;
}

bool modules_are_stale(struct patch_space *space)
{
	CLEANUP(survey_free) struct survey survey = { .space = space };

	survey_take(&survey);
	vec_for_each(module, &space->modules)
		if (!is_current(&survey, module))
			return true;
	vec_for_each(wanted, &survey.wanted)
		if (!is_patched(space, wanted))
			return true;
	return false;
}

/* Reserves the bytes of a range that are not the file's, or that a write would not keep private. */
static void reserve_changed(const struct survey *survey, struct patch_plan *plan, u64 bias,
			    struct range range)
{
	const struct maps_entry *mapping = memory_mapping_at(&survey->maps, range.start + bias);
	size_t size = range.end - range.start, available;
	const u8 *expected = patch_code_bytes(plan->code, range.start, &available);
	AUTO_FREE u8 *found = xmalloc(size);

	if (!mapping || !mapping->executable || mapping->shared ||
	    !memory_read(survey->space, range.start + bias, found, size)) {
		vec_push(&plan->reserved,
			 mapping ? (struct range){ mapping->start - bias, mapping->end - bias } :
				   range);
		return;
	}
	for (size_t i = 0; i < MIN(size, available); i++)
		if (found[i] != expected[i])
			vec_push(&plan->reserved,
				 (struct range){ range.start + i, range.start + i + 1 });
}

static void plan_around_changes(const struct survey *survey, struct patch_plan *plan, u64 bias)
{
	enum {
		JUMP_LIMIT = 5,
		ROUND_LIMIT = 8
	};
	size_t known;

	for (int round = 0; !round || plan->reserved.count > known; round++) {
		if (round == ROUND_LIMIT)
			vec_push(&plan->reserved, plan->code->range);
		known = plan->reserved.count;
		patch_plan_make(plan);
		vec_for_each(region, &plan->regions) {
			u64 tail = plan->code->machine == EM_X86_64 ? region->jump + JUMP_LIMIT :
								      region->end;

			reserve_changed(
				survey, plan, bias,
				(struct range){ region->start,
						MAX(region->end, region->jump == region->start ?
									 tail :
									 region->start + 2) });
			if (region->jump != region->start)
				reserve_changed(survey, plan, bias,
						(struct range){ region->jump, tail });
		}
	}
}

/* Sites are told of one by one. A hook that fails puts the whole process in doubt. */
static bool report_refusals(const struct patch_space *space, const struct patch_plan *plan,
			    const char *why_all, struct error *error)
{
	const struct patch_options *options = &space->patcher->options;

	vec_for_each(spot, &plan->spots) {
		const char *why = spot->refusal ?: why_all;

		if (why && !spot->site)
			return fail(error, "its %s cannot be watched: %s",
				    spot->cookie == QUESTION_LOADER ? "loader" : "use of seccomp",
				    why);
		if (why)
			options->client->refuse(options->data, space->process.pid, spot->site, why);
	}
	return true;
}

static bool install(struct survey *survey, struct wanted_module *wanted, struct error *error)
{
	struct patch_space *space = survey->space;
	struct patch_file *file = wanted->file;
	struct patch_module module = { file, wanted->bias, wanted->spots.count, NULL };
	CLEANUP(patch_plan_free) struct patch_plan plan = { .spots = wanted->spots };
	struct error failure = {};

	wanted->spots = (struct patch_spots){};
	if (files_is_overwritten(file)) {
		vec_push(&space->modules, module);
		error_set(&failure, 0, "%s has been overwritten", object_path(file->object));
		return report_refusals(space, &plan, failure.text, error);
	}
	plan.code = file->code = file->code ?: patch_code_of(file->object);
	vec_for_each(range, &file->reserved)
		vec_push(&plan.reserved, *range);
	paused_find(space, &survey->maps, module.bias, &plan);
	plan_around_changes(survey, &plan, module.bias);
	if (plan.regions.count)
		module.area = area_install(space, &plan, module.bias, &failure);
	vec_push(&space->modules, module);
	if (failure.code == ESRCH)
		return fail_with(false, error, ESRCH, "it has ended");
	return report_refusals(space, &plan, failure.text[0] ? failure.text : NULL, error);
}

static bool check_threads(const struct patch_space *space, struct error *error)
{
	vec_for_each(task, &space->tasks) {
		AUTO_FREE char *features = process_status((*task)->tid, "x86_Thread_features");

		if (features && strstr(features, "shstk"))
			return fail(error, "it has a shadow stack");
		if (!(*task)->is_in_vfork && !confine_check(*task, error))
			return false;
	}
	return true;
}

static bool prepare(struct survey *survey, struct error *error)
{
	struct patch_space *space = survey->space;
	const struct patch_options *options = &space->patcher->options;

	if (!survey->wanted.count ||
	    (space->trampoline && (space->has_entered || !survey->has_sites)))
		return true;
	if (!check_threads(space, error) || (!space->trampoline && !memory_prepare(space, error)))
		return false;
	if (!survey->has_sites)
		return true;
	space->has_entered = options->client->enter(options->data, &space->process, NULL, error);
	return space->has_entered && memory_write_settings(space, error);
}

bool modules_update(struct patch_space *space, struct error *error)
{
	CLEANUP(survey_free) struct survey survey = { .space = space };

	survey_take(&survey);
	if (space->is_attaching)
		leftovers_undo(space, &survey.maps);
	for (size_t i = space->modules.count; i--;) {
		struct patch_module module = space->modules.items[i];

		if (is_current(&survey, &module))
			continue;
		space->modules.items[i] = space->modules.items[--space->modules.count];
		if (module.area)
			area_retire(space, module.area);
	}
	areas_sweep(space);
	if (!prepare(&survey, error))
		return false;
	vec_for_each(wanted, &survey.wanted)
		if (!is_patched(space, wanted) && !install(&survey, wanted, error))
			return false;
	space->loader_state = survey.loader_state;
	return true;
}

bool patch_add_site(struct patch_process *process, u64 address, const struct patch_site *model,
		    struct error *error)
{
	struct patch_space *space = (struct patch_space *)process;
	struct patcher *patcher = space->patcher;
	AUTO_MAPS struct patch_maps maps = {};
	u64 at;

	memory_read_maps(space, &maps);

	const struct maps_entry *mapping = memory_mapping_at(&maps, address);
	struct patch_file *file =
		mapping && mapping->executable ?
			files_find(patcher, space->tasks.items[0]->tid, mapping, true) :
			NULL;

	if (!file || !object_address_of_offset(file->object,
					       address - mapping->start + mapping->offset, &at))
		return fail(error, "it is not in the code of a file");
	vec_for_each(extra, &space->extras)
		if (extra->file == file && extra->spot.address == at &&
		    extra->spot.entry == model->entry && extra->spot.cookie == model->cookie)
			return true;
	if (!files_check(file, at, error))
		return false;

	struct patch_site *site = arena_copy(&patcher->arena, model, sizeof(*model));

	site->object = file->object;
	site->offset = address - mapping->start + mapping->offset;
	vec_push(&space->extras,
		 (struct patch_extra){ file, files_make_spot(site, at,
							     patcher->options.site_count +
								     space->extras.count) });
	space_want_hold(space);
	return true;
}
