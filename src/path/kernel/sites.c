#include "path/kernel/sites.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/map.h"
#include "base/search.h"
#include "path/progress.h"
#include "sys/kallsyms.h"
#include "sys/kprobe.h"

enum {
	BRANCH_LIMIT = 20000, /* the kernel takes some milliseconds to remove each probe */
	PATCH_AREA = 3, /* instructions at a function's start, among which ftrace has its nop */
};

struct arming {
	struct kernel_sites *sites;
	struct kernel_image *image;
	int events_fd;
	struct map taken; /* the number of the site at each address, plus 1 */
	struct progress_line progress;
};

static bool ends_block(enum instruction_kind kind)
{
	return instruction_is_branch(kind) || kind == INSTRUCTION_TRAP;
}

static bool goes_on(enum instruction_kind kind)
{
	return !ends_block(kind) || kind == INSTRUCTION_CONDITIONAL || instruction_is_call(kind);
}

static bool decode_at(const struct kernel_function *function, const u8 *code, u64 address,
		      struct instruction *instruction)
{
	u64 offset = address - function->start;

	return offset < function->size &&
	       decode_instruction(DECODE_HOST, code + offset, function->size - offset, address,
				  instruction);
}

/* Another kprobe shows as a breakpoint, or if optimized, as a jump to a kprobe page. */
static bool is_others_probe(struct kernel_image *image, const u8 *code,
			    const struct instruction *instruction, enum instruction_kind before)
{
	const u8 int3 = 0xcc, brk_kprobe[] = { 0x80, 0x00, 0x20, 0xd4 };
	const struct kernel_function *target;

	if (DECODE_HOST == EM_AARCH64)
		return memcmp(code, brk_kprobe, sizeof(brk_kprobe)) == 0;
	if (instruction->kind != INSTRUCTION_JUMP)
		return code[0] == int3 &&
		       (!ends_block(before) || before == INSTRUCTION_CONDITIONAL);
	target = kernel_image_function(image, instruction->target);
	return target && starts_with(target->name, "kprobe_") && ends_with(target->name, "_page");
}

/* Counts the branches, or fails. */
static bool check_code(struct kernel_image *image, const struct kernel_function *function,
		       const u8 *code, size_t *branch_count, struct error *error)
{
	struct instruction instruction = { .kind = INSTRUCTION_PLAIN };

	for (u64 offset = 0; offset < function->size; offset += instruction.length) {
		enum instruction_kind before = instruction.kind;

		/* The last function of a module reaches into whatever follows it. */
		if (!decode_at(function, code, function->start + offset, &instruction))
			return !goes_on(before) || fail(error, "%s+%#" PRIx64 " is no instruction",
							function->name, offset);
		if (is_others_probe(image, code + offset, &instruction, before))
			return fail(error,
				    "%s is in use: somebody else has a kprobe at offset %#" PRIx64,
				    function->name, offset);
		*branch_count += instruction_is_branch(instruction.kind);
	}
	return true;
}

static bool choose(struct kernel_sites *sites, struct kernel_image *image, u64 address,
		   size_t *branch_count, struct error *error)
{
	struct kernel_function *function = kernel_image_function(image, address);

	if (!function || function->code)
		return true;

	AUTO_FREE u8 *code = xmalloc(function->size);

	if (!kernel_image_read(image, address, code, function->size, error) ||
	    !check_code(image, function, code, branch_count, error))
		return false;
	if (*branch_count > BRANCH_LIMIT)
		return fail(error,
			    "those functions have more than %d branches\n"
			    "Choose fewer, or record only their calls with --kernel.",
			    BRANCH_LIMIT);
	kernel_image_keep_code(image, function, code);
	vec_push(&sites->functions, function);
	return true;
}

bool sites_choose(struct kernel_sites *sites, struct kernel_image *image,
		  const struct names *patterns, struct error *error)
{
	struct kallsyms *kallsyms = kallsyms_running(error);
	size_t branch_count = 0;

	if (!kallsyms || !kprobe_is_supported(error))
		return false;
	vec_for_each(pattern, patterns) {
		bool matched = false;

		vec_for_each(symbol, &kallsyms->symbols) {
			if (!kernel_symbol_is_code(symbol) || starts_with(symbol->name, "__pfx_") ||
			    !kernel_pattern_matches(*pattern, symbol->module, symbol->name))
				continue;
			if (!choose(sites, image, symbol->address, &branch_count, error))
				return false;
			matched = true;
		}
		if (!matched)
			return fail(error,
				    "no function of the kernel or of a loaded module matches '%s'",
				    *pattern);
	}
	return true;
}

/* The kernel tells the probes of one event apart by their arguments, so each has a number. */
static bool arm(struct arming *arming, const struct kernel_site *site)
{
	struct kernel_sites *sites = arming->sites;
	AUTO_FREE char *line = xasprintf("p:%s 0x%" PRIx64 " site=\\%zu:u32 value=%s:u64\n",
					 sites->event, site->instruction.address, sites->all.count,
					 site->is_branch ? site->outcome.fetch : "\\0");

	progress_show(&arming->progress, "placing kprobes: %zu", sites->all.count);
	return TEMP_FAILURE_RETRY(write(arming->events_fd, line, strlen(line))) > 0;
}

static void add_site(struct arming *arming, struct kernel_site site)
{
	vec_push(&arming->sites->all, site);
	*map_put_number(&arming->taken, site.instruction.address) =
		(void *)arming->sites->all.count;
}

static void add_branches(struct arming *arming, const struct kernel_function *function)
{
	struct kernel_site site = { .function = function, .is_branch = true };
	struct instruction *instruction = &site.instruction;

	for (u64 at = function->start; decode_at(function, function->code, at, instruction);
	     at += instruction->length) {
		if (!ends_block(instruction->kind))
			continue;

		const struct kernel_function *callee =
			instruction_has_target(instruction->kind) ?
				kernel_image_function(arming->image, instruction->target) :
				NULL;

		site.is_armed =
			outcome_plan(DECODE_HOST, function->code + (at - function->start),
				     instruction, callee ? callee->name : NULL, &site.outcome) &&
			arm(arming, &site);
		add_site(arming, site);
	}
}

/*
 * Puts a probe at @address, or as soon after it as the kernel allows. With @if_needed, a probe on
 * the next branch is enough. Returns the site, or NULL.
 */
static struct kernel_site *add_site_near(struct arming *arming, u64 address, bool if_needed)
{
	const struct kernel_function *function = kernel_image_function(arming->image, address);
	struct kernel_site site = { .function = function, .is_armed = true };
	struct kernel_sites *sites = arming->sites;
	u64 end = address;
	size_t next;

	if (!function || !function->code)
		return NULL;
	while (!(next = (size_t)map_get_number(&arming->taken, end)) &&
	       decode_at(function, function->code, end, &site.instruction))
		end += site.instruction.length;
	if (next && if_needed && sites->all.items[next - 1].is_armed)
		return &sites->all.items[next - 1];
	for (; address < end; address += site.instruction.length) {
		decode_at(function, function->code, address, &site.instruction);
		if (arm(arming, &site)) {
			add_site(arming, site);
			return vec_last(&sites->all);
		}
	}
	return next && sites->all.items[next - 1].is_armed ? &sites->all.items[next - 1] : NULL;
}

/* A probe after ftrace's nop fires once the function graph has seen the call. */
static void add_entry(struct arming *arming, const struct kernel_function *function)
{
	u64 at = function->start, body = at;
	struct instruction instruction;
	struct kernel_site *site;

	for (int i = 0;
	     i < PATCH_AREA && body == function->start &&
	     decode_at(function, function->code, at, &instruction) && !ends_block(instruction.kind);
	     i++) {
		at += instruction.length;
		if (instruction.kind == INSTRUCTION_NOP)
			body = at;
	}
	if (!strstr(function->name, ".cold") && (site = add_site_near(arming, body, false)))
		site->is_entry = true;
}

static void add_recovery_sites(struct arming *arming, struct kernel_site branch)
{
	const struct instruction *instruction = &branch.instruction;
	u64 after = instruction->address + instruction->length;
	bool is_padding = instruction->kind == INSTRUCTION_TRAP && instruction->length == 1;

	if (branch.is_armed) {
		if (instruction_is_call(instruction->kind))
			add_site_near(arming, after, true);
		return;
	}
	if (instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_CONDITIONAL)
		add_site_near(arming, instruction->target, false);

	/* A jump may be a static key, and become a nop. A trap may be only a warning. */
	if (!is_padding && instruction->kind != INSTRUCTION_RETURN)
		add_site_near(arming, after, false);
}

static int by_address(const void *a, const void *b)
{
	const struct kernel_site *const *left = a, *const *right = b;

	return compare_u64((*left)->instruction.address, (*right)->instruction.address);
}

static bool arm_all(struct arming *arming, struct error *error)
{
	struct kernel_sites *sites = arming->sites;
	AUTO_TEXT struct text refused = {};
	size_t branch_count, armed_count = 0;

	vec_for_each(function, &sites->functions) {
		size_t first = sites->all.count, before = armed_count;

		add_branches(arming, *function);
		for (size_t i = first; i < sites->all.count; i++)
			armed_count += sites->all.items[i].is_armed;
		if (armed_count == before && !strstr((*function)->name, ".cold"))
			text_printf(&refused, "%s%s", refused.length ? ", " : "",
				    (*function)->name);
	}
	if (!armed_count)
		return fail(error, "the kernel allows no kprobes in %.300s", text_string(&refused));
	if (refused.length)
		report_warning("the kernel allows no kprobes in %.300s", text_string(&refused));
	branch_count = sites->all.count;
	vec_for_each(function, &sites->functions)
		add_entry(arming, *function);
	for (size_t i = 0; i < branch_count; i++)
		add_recovery_sites(arming, sites->all.items[i]);
	return true;
}

bool sites_arm(struct kernel_sites *sites, struct kernel_image *image, struct ftrace *ftrace,
	       struct error *error)
{
	AUTO_CLOSE int fd = tracefs_open("kprobe_events", O_WRONLY | O_APPEND, error);
	struct arming arming = { sites, image, fd, .progress = progress_start(true) };
	bool armed;

	if (fd < 0)
		return false;
	snprintf(sites->event, sizeof(sites->event), "spile_path/branch_%d", getpid());

	AUTO_FREE char *removal = xasprintf("-:%s\n", sites->event);

	tracefs_undo_add(ftrace->undo, UNDO_APPEND, "kprobe_events", removal);
	armed = arm_all(&arming, error);
	progress_clear(&arming.progress);
	map_free(&arming.taken);
	vec_for_each(site, &sites->all)
		vec_push(&sites->ordered, site);
	vec_sort(&sites->ordered, by_address);
	return armed;
}

void sites_report_misses(const struct kernel_sites *sites)
{
	AUTO_TEXT struct text profile = {};
	u64 misses = 0;

	if (!sites->event[0] || !tracefs_read("kprobe_profile", &profile, IGNORE_ERROR) ||
	    !profile.length)
		return;

	AUTO_FREE char *name = xasprintf(" %s ", basename(sites->event));

	/* Each line is a name, hits and misses. */
	for (char *at = profile.bytes; (at = strstr(at, name));) {
		strtoull(at + strlen(name), &at, 10);
		misses += strtoull(at, &at, 10);
	}
	if (misses)
		report_warning("the kernel skipped %" PRIu64
			       " probes that fired inside other probes",
			       misses);
}

void sites_free(struct kernel_sites *sites)
{
	vec_free(&sites->all);
	vec_free(&sites->ordered);
	vec_free(&sites->functions);
}

const struct kernel_site *sites_ahead(const struct kernel_sites *sites, u64 address)
{
	size_t at =
		vec_partition_point(site, &sites->ordered, (*site)->instruction.address < address);
	const struct kernel_site *next =
		at < sites->ordered.count ? sites->ordered.items[at] : NULL;

	return next && next->function->start <= address ? next : NULL;
}
