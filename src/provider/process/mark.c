/* process.mark(): the static probes of <sys/sdt.h>, which need no debug info. */
#include "debuginfo/elf/linking.h"
#include "debuginfo/search/placement.h"
#include "debuginfo/variable/marks.h"
#include "provider/code/locate.h"
#include "provider/place/registers.h"
#include "provider/uprobe/uprobes.h"

struct mark_site {
	struct uprobe_placement placement;
	const struct mark *mark;
};

/* DTrace scripts write a mark's double underscores as a dash. */
static bool name_matches(const char *pattern, const char *name)
{
	AUTO_TEXT struct text dashed = {};

	for (const char *at = name; *at; at++) {
		bool is_pair = starts_with(at, "__");

		text_add(&dashed, is_pair ? "-" : at, 1);
		at += is_pair;
	}
	return glob_matches(pattern, name) || glob_matches(pattern, text_string(&dashed));
}

/* A mark is a nop, but one of five bytes takes no uprobe. The next instruction may serve. */
static bool place_mark(struct code_site *code)
{
	placement_check(code);
	if (!code->refusal)
		return true;
	code->refusal = NULL;
	placement_choose(code);
	return !code->refusal && !code->repeats.count && !code->changed_registers &&
	       !code->changed_memory;
}

static bool add_site(struct resolver *resolver, const struct process_file *file,
		     const struct mark *mark, bool names_provider, struct sites *sites)
{
	struct mark_site own = {
		.mark = mark,
		.placement = { .object = file->object, .pid = file->pid },
	};
	struct uprobe *probe = &own.placement.probe;
	struct code_site code = { .object = file->object,
				  .address = mark->address,
				  .moment = MOMENT_INSIDE };
	AUTO_TEXT struct text point = {};

	if (!place_mark(&code) || !object_file_offset(file->object, code.address, &probe->offset) ||
	    (mark->semaphore &&
	     !object_file_offset(file->object, mark->semaphore, &probe->semaphore)))
		return false;
	text_add_string(&point, file->prefix);
	if (names_provider)
		component_print(".provider", mark->provider, &point);
	component_print(".mark", mark->name, &point);

	struct site *site = site_add(resolver, sites, &mark_provider, text_string(&point));

	site->hook = uprobes_hook();
	site->sharing = SHARING_COOKIE;
	site->filter = file->filter;
	site->object = file->object;
	site->module = object_path(file->object);
	site->data = arena_copy(resolver->arena, &own, sizeof(own));
	site_set_number(resolver, site, SITE_ADDRESS, (s64)code.address);
	site_set_string(resolver, site, SITE_NAME, mark->name);
	site_set_string(resolver, site, SITE_MARK_PROVIDER, mark->provider);

	const struct object_symbol *function = object_symbol_at(file->object, mark->address);

	site_set_string(resolver, site, SITE_FUNCTION, function ? function->name : "");
	return true;
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	const struct component *provider = point_find(point, "provider");
	struct near near = { .wanted = point_find(point, "mark")->string };
	struct process_files files = {};
	size_t before = sites->count, skipped = 0;
	struct error refusal;

	if (!process_files_find(resolver, point, &files, error))
		return false;
	vec_for_each(file, &files) {
		struct marks marks = {};

		marks_read(file->object, resolver->arena, &marks);
		vec_for_each(mark, &marks) {
			if (provider && !glob_matches(provider->string, mark->provider))
				continue;
			near_offer(&near, mark->name);
			if (name_matches(near.wanted, mark->name) &&
			    !add_site(resolver, file, mark, provider != NULL, sites) && !skipped++)
				error_set(&refusal, 0,
					  "mark '%s': a uprobe cannot be put on its instruction",
					  mark->name);
		}
	}
	if (skipped && sites->count == before)
		return fail(error, "cannot probe %s", refusal.text);
	if (skipped)
		sites_report_skipped(resolver, skipped, skipped + sites->count - before,
				     refusal.text);
	return sites->count > before ||
	       fail(error, "%s has no mark '%s'%s%s%s", object_path(files.items[0].object),
		    near.wanted, provider ? " from provider " : "",
		    provider ? provider->string : "", near_advice(&near));
}

static struct operand read_register(struct access *access, const struct register_part *part,
				    bool is_signed)
{
	if (!part->width)
		return ir_constant(0);
	return ir_extract(access->builder, ir_context(access->builder, part->offset), part->shift,
			  part->width, is_signed);
}

/* What the linker put in the instruction, for the symbol and the number together. */
static bool evaluate_displacement(struct access *access, const struct mark_argument *argument,
				  struct operand *value)
{
	const struct mark_site *own = access->site->data;
	const struct object_symbol *symbol =
		*argument->symbol ? mark_find_symbol(access->site->object, own->mark,
						     argument->symbol, access->error) :
				    NULL;
	s64 sum = (s64)((u64)argument->number + (symbol ? symbol->address : 0)), distance = 0;
	const s64 page_mask = 0xfff;

	if (*argument->symbol && !symbol)
		return false;
	/* In a program, the linker turns offsets in the block into distances too. */
	if (argument->use == MARK_THREAD_DISTANCE ||
	    (argument->use == MARK_BLOCK_OFFSET && !linking_is_library(access->site->object)))
		linking_thread_block(access->site->object, &distance);
	if (symbol && argument->use == MARK_ADDRESS &&
	    locate_process_address(access, access->site->object, symbol->address, value))
		*value = ir_offset(access->builder, *value, argument->number);
	else
		*value = ir_constant(argument->use == MARK_PAGE_OFFSET ? sum & page_mask :
									 sum + distance);
	return true;
}

/* The argument itself, or its address. */
static bool evaluate(struct access *access, const struct mark_argument *argument,
		     struct operand *sum)
{
	struct ir_builder *builder = access->builder;
	struct operand thread = ir_constant(0);
	struct operand index = read_register(access, &argument->index, argument->is_index_signed);

	if (!evaluate_displacement(access, argument, sum) ||
	    (argument->adds_thread_pointer && !locate_thread_pointer(access, &thread)))
		return false;
	index = ir_binary(builder, IR_MULTIPLY, index, ir_constant(argument->scale));
	*sum = ir_binary(builder, IR_ADD, *sum, read_register(access, &argument->base, false));
	*sum = ir_binary(builder, IR_ADD, *sum, ir_binary(builder, IR_ADD, index, thread));
	return true;
}

static enum lookup variable(struct access *access, const char *name, struct place *place)
{
	const struct mark_site *own = access->site->data;
	const struct machine *machine = machine_find(object_machine(access->site->object));
	size_t position = argument_position(name);
	struct mark_argument argument;

	if (position == 0 || position > own->mark->arguments.count)
		return site_no_variable(access, name);

	const char *text = own->mark->arguments.items[position - 1];
	struct type *type = arena_new(access->resolver->arena, struct type);

	if (!machine || !mark_parse_argument(machine, text, &argument))
		return lookup_fail(access, "$%s is at '%s', which BPF cannot reach", name, text);
	*type = (struct type){
		.kind = argument.is_float ? CTYPE_FLOAT : CTYPE_INTEGER,
		.name = "long",
		.size = argument.size,
		.is_signed = argument.is_signed && !argument.is_float,
	};
	*place = (struct place){
		.kind = argument.is_in_memory ? PLACE_MEMORY : PLACE_VALUE,
		.type = type,
		.space = SPACE_USER,
	};
	return lookup_from(evaluate(access, &argument, &place->operand));
}

static void variables(struct access *access, enum variable_kind kind, struct names *names)
{
	const struct mark_site *own = access->site->data;
	struct arena *arena = access->resolver->arena;

	for (size_t i = 0; kind & VARIABLE_PARAMETER && i < own->mark->arguments.count; i++)
		vec_push_in(arena, names, arena_printf(arena, "arg%zu", i + 1));
}

const struct provider mark_provider = {
	.forms =
		(const char *const[]){
			"process{,(s),(n)}{,.library(s)}{,.provider(s)}.mark(s)",
			NULL,
		},
	.mechanism = "uprobe",
	.resolve = resolve,
	.variable = variable,
	.variables = variables,
	.hidden = registers_hidden,
	.runs_newest_first = true,
	.attach = uprobes_attach,
};
