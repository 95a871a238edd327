/* The context variables of a function or a statement: from DWARF, or else from the kernel's BTF. */
#include "debuginfo/dwarf/index.h"
#include "debuginfo/variable/call_values.h"
#include "debuginfo/variable/clones.h"
#include "debuginfo/variable/convention.h"
#include "provider/code/code.h"
#include "provider/code/locate.h"
#include "provider/place/kernel_types.h"
#include "provider/place/registers.h"

static bool is_return(const struct code_site *code)
{
	return code->moment > MOMENT_INSIDE;
}

static bool is_32_bit(const struct code_site *code)
{
	return code->object && !object_is_64_bit(code->object);
}

const struct term *code_frame_address(struct access *access)
{
	const struct code_site *code = code_probe_of(access->site)->code;
	const struct machine *machine = machine_host();
	struct arena *arena = access->resolver->arena;
	u64 pushed = is_32_bit(code) ? sizeof(u32) : machine->return_address_size;

	if (code->object && !is_32_bit(code))
		return location_frame_address(code);
	if (code->moment == MOMENT_INSIDE)
		return NULL;
	return term_offset(arena, term_leaf(arena, TERM_REGISTER, machine->sp),
			   code->moment == MOMENT_RETURNED ? 0 : (s64)pushed);
}

/* The prototype of a kernel function that has no DWARF; or NULL, and why. */
static const struct type *find_prototype(struct access *access)
{
	const struct code_probe *probe = code_probe_of(access->site);
	const char *module = streq(probe->module, "kernel") ? NULL : probe->module;
	const char *name = probe->symbol;
	struct btf_file *btf = kernel_btf(access->resolver, module, access->error);
	const struct type *prototype = NULL;

	if (!name || probe->code->moment == MOMENT_INSIDE)
		error_set(access->error, 0, "BTF describes only the entry of a function");
	else if (name[symbol_stem_length(name)])
		error_set(access->error, 0, "the compiler has changed how %s is called", name);
	else if (probe->has_namesakes)
		error_set(access->error, 0,
			  "several functions are called %s, and BTF does not tell them apart",
			  name);
	else if (btf && !(prototype = btf_function(btf, name)))
		error_set(access->error, 0, "BTF does not describe %s", name);
	return prototype;
}

static struct convention convention_of(struct access *access, const struct type *prototype)
{
	struct object *object = code_probe_of(access->site)->code->object;

	return (struct convention){ object ? machine_find(object_machine(object)) : machine_host(),
				    prototype, LANGUAGE_C, access->resolver->arena, false };
}

/* Adds to the error which debug info would provide the variable. */
static enum lookup advise_debug_info(struct access *access)
{
	const struct code_probe *probe = code_probe_of(access->site);
	struct object *object = probe->code->object;
	struct error absence = {};

	if (access->is_brief)
		return LOOKUP_FAILED;
	if (!object)
		object = objects_any(resolver_objects(access->resolver), probe->module, &absence);

	struct index *index = object ? index_open(object, &absence) : NULL;

	if (!index || index_gap(index))
		error_append(access->error, "\n%s", index ? index_gap(index) : absence.text);
	else if (!probe->code->object)
		error_append(access->error,
			     "\nkprobe.* does not use DWARF; kernel.* and module().* do");
	return LOOKUP_FAILED;
}

static bool uses_btf(const struct code_probe *probe)
{
	return probe->is_in_kernel && !probe->code->body;
}

static enum lookup find_result(struct access *access, struct place *place)
{
	const struct code_probe *probe = code_probe_of(access->site);
	const struct code_site *code = probe->code;
	const struct type *prototype = uses_btf(probe) ? find_prototype(access) : NULL;
	struct convention convention = convention_of(access, prototype);

	if (!is_return(code))
		return lookup_fail(access, "$return is only for .return probes");
	if (uses_btf(probe) && !prototype)
		return advise_debug_info(access);

	const struct type *type = prototype ? prototype->target : call_result_type(code);

	if (type_strip(type)->kind == CTYPE_VOID)
		return lookup_fail(access, "%s returns nothing", code->function);
	if (code->moment == MOMENT_LEAVING)
		return lookup_fail(access,
				   "%s can leave by a tail call that cannot be followed, and "
				   "has no result there\nuse @choose_defined($return, 0)",
				   code->function);

	struct location location =
		prototype ? convention_result(&convention) : call_locate_result(code);

	if (locate_is_possible(access, &location))
		return lookup_from(locate_place(access, code->object, &location, type, place));
	return lookup_fail(
		access, "the result of %s is %s", code->function,
		location.is_in_vector_register ?
			"in a floating-point register, which a probe cannot read in the kernel\nA "
			"script can with --in-process." :
			"optimised out, or returned in a way that the debug info does not tell");
}

/* The result if it is known to be one number, and otherwise the whole of its register. */
static enum lookup find_plain_result(struct access *access, struct place *place)
{
	const struct code_probe *probe = code_probe_of(access->site);
	const struct code_site *code = probe->code;
	struct access brief = *access;

	brief.is_brief = true;

	enum lookup lookup = find_result(&brief, place);
	enum type_kind kind = lookup == LOOKUP_FOUND ? type_strip(place->type)->kind : CTYPE_VOID;

	if (code->moment == MOMENT_LEAVING ||
	    ((kind == CTYPE_INTEGER || kind == CTYPE_POINTER) && place->kind != PLACE_PIECES &&
	     type_size(place->type) <= sizeof(u64)))
		return lookup;
	if (is_return(code) && (code->object ? !call_result_is_in_register(code) :
					       clone_is_named(probe->symbol ?: "")))
		return lookup_fail(
			access, "the result of %s is optimised out, or is in no general register",
			code->function);
	return found_number(registers_read(access, machine_host()->result), place);
}

static const struct member *find_parameter(const struct type *prototype, const char *name)
{
	vec_for_each(parameter, type_members(prototype))
		if (streq(parameter->name ?: "", name))
			return parameter;
	return NULL;
}

static bool locate_parameter(struct access *access, const struct type *prototype,
			     const struct member *parameter, struct place *place)
{
	struct convention convention = convention_of(access, prototype);
	struct location location =
		convention_parameter(&convention, parameter - type_members(prototype)->items,
				     code_frame_address(access));

	if (!location_exists(&location))
		return fail(access->error, "BTF does not tell how '%s' is passed", parameter->name);
	return locate_place(access, code_probe_of(access->site)->code->object, &location,
			    parameter->type, place);
}

/* For a kernel function that only kallsyms knows of. */
static struct location locate_bare_argument(struct access *access, size_t index)
{
	const struct machine *machine = machine_host();
	struct arena *arena = access->resolver->arena;
	struct location_piece piece = { .is_in_memory = index >= machine->argument_count };
	struct location location = {};

	piece.term = piece.is_in_memory ?
			     term_offset(arena, code_frame_address(access),
					 (s64)((index - machine->argument_count) * sizeof(u64))) :
			     term_leaf(arena, TERM_REGISTER, machine->arguments[index]);
	if (!clone_is_named(code_probe_of(access->site)->symbol ?: ""))
		vec_push_in(arena, &location.pieces, piece);
	return location;
}

/* Nothing but DWARF tells whether LLVM has dropped an argument, and so moved those after it. */
static void warn_of_unchecked(struct access *access, const struct code_site *code)
{
	bool *has_warned =
		resolver_state(access->resolver, "unchecked arguments", sizeof(bool), NULL);

	if (*has_warned || clone_kind_at(code->object, code->values_address) != CLONE_POSSIBLE)
		return;
	*has_warned = true;
	report_warning_to(
		access->resolver->diagnostics,
		"LLVM may have dropped arguments of local functions such as %s, which would "
		"renumber the rest; with debug info, spile can tell",
		code->function);
}

/* $__arg1 and so on are as the call passed them, whatever has happened to the registers since. */
static enum lookup find_argument(struct access *access, struct hidden_variable argument,
				 struct place *place)
{
	const struct code_site *code = code_probe_of(access->site)->code;
	const struct site *entry = access->site->entry;
	size_t index = argument.number;
	const struct type *type = &type_long;
	struct operand value;

	if (is_return(code))
		return LOOKUP_AT_ENTRY;
	if (code->is_inline)
		return lookup_fail(access,
				   "%s is inlined here, so its arguments are in no set "
				   "registers; use their names",
				   code->function);

	bool is_kept = entry && call_is_past_entry(code);
	const struct code_site *start = is_kept ? code_probe_of(entry)->code : code;
	struct location location = code->object ? call_locate_argument(start, index, &type) :
						  locate_bare_argument(access, index);

	if (!location_exists(&location))
		return lookup_fail(access, "argument %zu of %s is optimised out here", index + 1,
				   code->function);
	if (code->object && !code->body && access->builder->block && !access->is_brief)
		warn_of_unchecked(access, code);
	if (!is_kept)
		return lookup_from(locate_place(access, code->object, &location, type, place));
	return access->at_entry(access, argument, &value) ? found_number(value, place) :
							    LOOKUP_FAILED;
}

/* On x86, the register has gone past the breakpoint of a kprobe, or past the call to ftrace. */
static struct operand find_kernel_address(struct access *access)
{
	const struct machine *machine = machine_host();

	if (code_probe_of(access->site)->address)
		return access->constant(access, SITE_KERNEL_ADDRESS);
	return ir_offset(access->builder, registers_read(access, machine->pc),
			 machine->elf == EM_X86_64 ? -1 : 0);
}

static enum lookup refuse_32_bit(struct access *access)
{
	return lookup_fail(access, "%s is a 32-bit program, whose variables spile cannot read",
			   access->site->module);
}

enum lookup code_hidden(struct access *access, struct hidden_variable variable, struct place *place)
{
	const struct code_probe *probe = code_probe_of(access->site);
	bool is_pc = variable.kind == HIDDEN_PC ||
		     (variable.kind == HIDDEN_REGISTER && variable.number == machine_host()->pc);

	if (variable.kind == HIDDEN_ARGUMENT)
		return is_32_bit(probe->code) ? refuse_32_bit(access) :
						find_argument(access, variable, place);
	if (variable.kind == HIDDEN_RESULT && !is_32_bit(probe->code))
		return find_plain_result(access, place);
	if (variable.kind == HIDDEN_BIAS)
		return found_number(locate_own_bias(access), place);
	if (is_pc && probe->is_in_kernel && !is_return(probe->code))
		return found_number(find_kernel_address(access), place);
	return registers_hidden(access, variable, place);
}

static enum lookup explain_unknown(struct access *access, const char *name)
{
	const struct code_probe *probe = code_probe_of(access->site);
	struct near near = { .wanted = name, .sigil = '$' };

	if (uses_btf(probe) && !find_prototype(access))
		return advise_debug_info(access);
	site_offer_variables(access, &near);
	error_set(access->error, 0, "%s has no variable '$%s' here%s", probe->code->function, name,
		  near_advice(&near));
	return probe->code->body ? LOOKUP_FAILED : advise_debug_info(access);
}

/* As in SystemTap, a return probe sees a $variable as it was on entry, and @var as it is now. */
static enum lookup find_named(struct access *access, const char *name, bool is_var,
			      struct place *place)
{
	const struct code_probe *probe = code_probe_of(access->site);
	const struct code_site *code = probe->code;
	struct code_variable variable;

	if (is_32_bit(code))
		return refuse_32_bit(access);
	if (streq(name, "return"))
		return find_result(access, place);
	if (variable_find(code, name, &variable)) {
		if (is_return(code) && !variable.is_result &&
		    !(is_var && variable_is_static(&variable)))
			return LOOKUP_AT_ENTRY;
		return lookup_from(locate_variable(access, code, &variable, place));
	}
	if (is_return(code) && !is_var)
		return LOOKUP_AT_ENTRY;

	const struct type *prototype = uses_btf(probe) ? find_prototype(access) : NULL;
	const struct member *parameter = prototype ? find_parameter(prototype, name) : NULL;

	if (parameter && is_return(code))
		return LOOKUP_AT_ENTRY;
	if (parameter)
		return lookup_from(locate_parameter(access, prototype, parameter, place));
	/* Without DWARF, the name could as well be that of a local, which would hide a global. */
	if (!is_var && !code->body)
		return explain_unknown(access, name);
	if (locate_global(access, name, NULL, place))
		return LOOKUP_FOUND;
	return !is_var && access->error->code == ENOENT ? explain_unknown(access, name) :
							  LOOKUP_FAILED;
}

enum lookup code_variable(struct access *access, const char *name, struct place *place)
{
	return find_named(access, name, false, place);
}

enum lookup code_var(struct access *access, const char *name, struct place *place)
{
	return find_named(access, name, true, place);
}

void code_variables(struct access *access, enum variable_kind kind, struct names *names)
{
	const struct code_probe *probe = code_probe_of(access->site);
	const struct type *prototype = uses_btf(probe) ? find_prototype(access) : NULL;
	const struct type *result = prototype	    ? prototype->target :
				    uses_btf(probe) ? &type_void :
						      call_result_type(probe->code);
	struct arena *arena = access->resolver->arena;
	AUTO_VEC struct variables variables = {};

	if (kind & VARIABLE_RETURN && is_return(probe->code) &&
	    type_strip(result)->kind != CTYPE_VOID)
		vec_push_in(arena, names, "return");
	if (prototype && kind & VARIABLE_PARAMETER)
		vec_for_each(parameter, type_members(prototype))
			if (parameter->name)
				vec_push_in(arena, names, parameter->name);
	variables_list(probe->code, &variables);
	vec_for_each(variable, &variables)
		if (kind & (variable->is_parameter ? VARIABLE_PARAMETER : VARIABLE_LOCAL))
			vec_push_in(arena, names, variable->name);
}
