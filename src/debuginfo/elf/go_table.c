#include "debuginfo/elf/go_table.h"

#include "base/reader.h"
#include "base/search.h"
#include "base/vec.h"
#include "debuginfo/elf/go_module.h"
#include "debuginfo/elf/object_private.h"

/* The 32-bit fields of a function's record, which follow its entry address. */
enum field {
	FIELD_NAME,
	FIELD_ARGUMENT_SIZE,
	FIELD_DEFER_RETURN,
	FIELD_FRAME_SIZES,
	FIELD_FILES,
	FIELD_LINES,
	FIELD_TABLE_COUNT,
	FIELD_UNIT,
	FIELD_START_LINE, /* since 1.20 */
};

enum {
	FLAG_WRITES_SP = 2,
	TABLE_INLINES = 2,
	DATA_ARGUMENT_POINTERS = 0,
	DATA_INLINES = 3,
	NAME_LIMIT = 1 << 14,
};

struct go_table {
	struct go_module module;
	VEC(struct go_function) functions;
	bool has_abis;
};

/* The number at @offset in the table, or 0 if that is outside it. */
static u64 number_at(const struct go_module *module, u64 offset, unsigned size)
{
	struct reader reader = { module->bytes, module->bytes + module->size, false };

	reader_skip(&reader, offset);
	return reader_number(&reader, size);
}

static const char *string_at(const struct go_module *module, u64 offset)
{
	if (offset >= module->size ||
	    !memchr(module->bytes + offset, 0, MIN(module->size - offset, NAME_LIMIT)))
		return NULL;
	return module->bytes[offset] ? (const char *)module->bytes + offset : NULL;
}

static unsigned address_size(const struct go_module *module)
{
	return module->format == GO_FORMAT_1_16 ? 8 : 4;
}

static u64 field_offset(const struct go_module *module, const struct go_function *function,
			u64 index)
{
	return function->record - module->bytes + address_size(module) + index * sizeof(u32);
}

static u32 field(const struct go_module *module, const struct go_function *function, u64 index)
{
	return number_at(module, field_offset(module, function, index), sizeof(u32));
}

/* The last field has four bytes: an ID, flags, padding, and the number of data. */
static u64 last_field(const struct go_module *module)
{
	return module->format == GO_FORMAT_1_20 ? FIELD_START_LINE + 1 : FIELD_UNIT + 1;
}

/* After the fields come the offsets of further tables of values, and then the function's data. */
static u32 further_table(const struct go_module *module, const struct go_function *function,
			 u32 index)
{
	if (index >= field(module, function, FIELD_TABLE_COUNT))
		return 0;
	return field(module, function, last_field(module) + 1 + index);
}

static u64 data_address(struct go_module *module, const struct go_function *function, u64 index)
{
	u64 first = last_field(module) + 1 + field(module, function, FIELD_TABLE_COUNT);

	if (index >= field(module, function, last_field(module)) >> 24)
		return 0;
	if (module->format == GO_FORMAT_1_16)
		return go_module_pointer(
			module, module->address +
					ROUND_UP(field_offset(module, function, first), 8) +
					index * 8);

	u32 offset = field(module, function, first + index);

	return offset == UINT32_MAX || !module->function_data ? 0 : module->function_data + offset;
}

static struct go_run runs_of(const struct go_module *module, const struct go_function *function,
			     u32 table)
{
	return (struct go_run){
		.end = function->address,
		.value = -1,
		.at = module->bytes +
		      (table ? MIN(module->values + table, module->size) : module->size),
		.limit = module->bytes + module->size,
		.first = function->address,
		.last = function->address + function->size,
		.quantum = module->quantum,
	};
}

/* A run is two varints: the change of the value, in zigzag form, and the length of the code. */
bool go_run_next(struct go_run *run)
{
	const ptrdiff_t longest = 10;
	struct reader reader = { run->at, run->at + MIN(run->limit - run->at, longest), false };
	u32 change = reader_leb(&reader);
	u64 length = (u64)(u32)reader_leb(&reader) * run->quantum;

	if (reader.failed || (!change && run->end != run->first) || !length ||
	    length > run->last - run->end)
		return false;
	run->at = reader.at;
	run->value = (s32)((u32)run->value + (-(change & 1) ^ change >> 1));
	run->start = run->end;
	run->end += length;
	return true;
}

static s32 value_at(const struct go_module *module, const struct go_function *function, u32 table,
		    u64 address)
{
	for (struct go_run run = runs_of(module, function, table); go_run_next(&run);) {
		if (address < run.end)
			return run.value;
	}
	return -1;
}

static struct go_line line_at(const struct go_module *module, const struct go_function *function,
			      u64 address)
{
	s32 file = value_at(module, function, field(module, function, FIELD_FILES), address);
	s32 line = value_at(module, function, field(module, function, FIELD_LINES), address);
	u64 slot = module->units + ((u64)field(module, function, FIELD_UNIT) + file) * sizeof(u32);

	if (file < 0 || line < 0 || slot >= module->files)
		return (struct go_line){ .function = function->name };
	return (struct go_line){ function->name,
				 string_at(module, module->files + number_at(module, slot, 4)),
				 line };
}

/* Go 1.16 has no flag for these. */
static bool is_known_to_switch(const char *name)
{
	static const char *const names[] = {
		"runtime.asmcgocall", "runtime.cgocallback", "runtime.clone",	  "runtime.gogo",
		"runtime.nanotime1",  "runtime.systemstack", "runtime.walltime1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (streq(name, names[i]))
			return true;
	}
	return false;
}

/*
 * Fills in @function. Its size so far reaches to the next function, padding included. The true size
 * is where its table of frame sizes ends.
 */
static bool describe(const struct go_module *module, struct go_function *function)
{
	struct go_run run = runs_of(module, function, field(module, function, FIELD_FRAME_SIZES));
	s32 argument_size = (s32)field(module, function, FIELD_ARGUMENT_SIZE);

	while (go_run_next(&run))
		continue;
	function->size = run.end - function->address;
	function->name = string_at(module, module->names + field(module, function, FIELD_NAME));
	/* Go's own linker lists the C functions that it has linked too, with no frame sizes. */
	if (!function->size || !function->name)
		return false;

	struct go_line first = line_at(module, function, function->address);

	function->file = first.file;
	function->line = first.line;
	function->argument_size = MAX(argument_size, 0);
	function->is_assembly = first.file && ends_with(first.file, ".s");
	function->is_wrapper = first.file && streq(first.file, "<autogenerated>");
	function->switches_stack =
		field(module, function, last_field(module)) >> 8 & FLAG_WRITES_SP ||
		(function->is_assembly && is_known_to_switch(function->name));
	return true;
}

static u64 entry_of(struct go_module *module, u64 index)
{
	u64 offset = module->functions + index * 2 * address_size(module);

	if (module->format == GO_FORMAT_1_16)
		return go_module_pointer(module, module->address + offset);
	return module->text + number_at(module, offset, 4);
}

static void read_functions(struct go_table *table)
{
	struct go_module *module = &table->module;
	unsigned size = address_size(module);
	u64 done = 0;

	for (u64 i = 0; i < module->function_count; i++) {
		u64 start = entry_of(module, i), end = entry_of(module, i + 1);
		u64 record = number_at(module, module->functions + (2 * i + 1) * size, size);
		const struct object_section *section = object_section_at(module->object, start);

		if (start < done || end <= start || record >= module->size - module->functions ||
		    !section || !section->is_code || !section->bytes)
			continue;

		struct go_function function = {
			.address = start,
			.size = MIN(end - start, section->size - (start - section->address)),
			.record = module->bytes + module->functions + record,
		};

		if (describe(module, &function))
			vec_push(&table->functions, function);
		done = end;
	}
}

/* cgo's stubs pass the address of their arguments to C, so the compiler gives them ABI0. */
static bool is_cgo_stub(const char *name)
{
	return strstr(name, "._Cfunc_") || strstr(name, "._C2func_") || strstr(name, "._Cmacro_") ||
	       ends_with(name, "._cgo_cmalloc");
}

/* The assembler allows the register ABI only in the runtime and a few related packages. */
static bool may_choose_abi(const char *name)
{
	return starts_with(name, "runtime") || starts_with(name, "internal/") ||
	       starts_with(name, "reflect.") || starts_with(name, "syscall.") ||
	       streq(name, "time.now") || !strchr(name, '.');
}

/*
 * The table does not record ABIs, so they are inferred. A function that is called through both ABIs
 * has a wrapper of the same name, and a program with no such pair predates the register ABI. Newer
 * assemblers emit a map of argument pointers only for functions with stack arguments. Whether
 * runtime.memmove has one shows which kind of assembler built this program.
 */
static void infer_abis(struct go_table *table)
{
	struct go_module *module = &table->module;
	CLEANUP(map_free) struct map written = {};
	bool has_registers = false;

	vec_for_each(function, &table->functions) {
		if (!function->is_wrapper)
			*map_put(&written, function->name) = function;
	}
	const struct go_function *memmove = map_get(&written, "runtime.memmove");
	bool maps_show_abi = memmove && module->function_data &&
			     !data_address(module, memmove, DATA_ARGUMENT_POINTERS);

	vec_for_each(function, &table->functions) {
		if (!function->is_assembly)
			function->abi =
				is_cgo_stub(function->name) ? GO_ABI_STACK : GO_ABI_REGISTERS;
		else if (!may_choose_abi(function->name) ||
			 (maps_show_abi && data_address(module, function, DATA_ARGUMENT_POINTERS)))
			function->abi = GO_ABI_STACK;
		else
			function->abi = GO_ABI_UNKNOWN;
	}
	vec_for_each(function, &table->functions) {
		const struct go_function *wrapped =
			function->is_wrapper ? map_get(&written, function->name) : NULL;

		if (!wrapped || strchr(function->name, '['))
			continue;
		has_registers = function->is_abi_wrapper = true;
		function->abi = wrapped->abi == GO_ABI_REGISTERS ? GO_ABI_STACK :
				wrapped->abi == GO_ABI_STACK	 ? GO_ABI_REGISTERS :
								   GO_ABI_UNKNOWN;
	}
	vec_for_each(function, &table->functions)
		function->abi = has_registers ? function->abi : GO_ABI_STACK;
}

/*
 * Newer compilers give some wrappers a real source file, so those are found by their function ID.
 * The ID for wrappers varies by release, and is learnt from an ABI wrapper.
 */
static void find_wrappers(struct go_table *table)
{
	const struct go_module *module = &table->module;
	u8 id = 0;

	vec_for_each(function, &table->functions) {
		if (function->is_abi_wrapper)
			id = field(module, function, last_field(module));
	}
	vec_for_each(function, &table->functions)
		function->is_wrapper |= id && (u8)field(module, function, last_field(module)) == id;
}

static void destroy_table(void *data)
{
	struct go_table *table = data;

	map_free(&table->module.relocations);
	vec_free(&table->functions);
}

static struct go_table *table_of(struct object *object)
{
	void **state = object_state(object, "Go functions", destroy_table);

	if (!*state) {
		struct go_table *table = *state = arena_new(object_arena(object), struct go_table);

		if (go_module_find(object, &table->module))
			read_functions(table);
		infer_abis(table);
		find_wrappers(table);
	}
	return *state;
}

/* Up to Go 1.20 type arguments are written "[...]", so a generic's wrapper has its name too. */
bool go_function_borrows_name(const struct go_function *function)
{
	return function->is_abi_wrapper ||
	       (function->is_wrapper && strstr(function->name, "[...]"));
}

const struct go_function *go_functions(struct object *object, size_t *count)
{
	const struct go_table *table = table_of(object);

	*count = table->functions.count;
	return table->functions.items;
}

static struct go_function *find(const struct go_table *table, u64 address)
{
	size_t after = vec_partition_point(each, &table->functions, each->address <= address);
	struct go_function *last = after ? &table->functions.items[after - 1] : NULL;

	return last && address - last->address < last->size ? last : NULL;
}

/* Where there are symbols, the linker has marked each ABI0 function that Go code can name. */
static void take_abis_from_symbols(struct object *object, struct go_table *table)
{
	size_t count;
	const struct object_symbol *symbols = object_symbols(object, &count);

	for (size_t i = 0; i < count && !object->symbols.has_go_functions; i++) {
		struct go_function *function = find(table, symbols[i].address);

		if (!function || function->address != symbols[i].address || !symbols[i].size)
			continue;
		if (ends_with(symbols[i].name, ".abi0"))
			function->abi = GO_ABI_STACK;
		else if (function->abi == GO_ABI_UNKNOWN && function->argument_size)
			function->abi = GO_ABI_REGISTERS;
	}
}

const struct go_function *go_function_at(struct object *object, u64 address)
{
	struct go_table *table = table_of(object);

	if (table->functions.count && !table->has_abis) {
		table->has_abis = true;
		take_abis_from_symbols(object, table);
	}
	return find(table, address);
}

void go_frame_sizes(struct object *object, const struct go_function *function, struct go_run *run)
{
	const struct go_module *module = &table_of(object)->module;

	*run = runs_of(module, function, field(module, function, FIELD_FRAME_SIZES));
}

bool go_frame_size_at(struct object *object, const struct go_function *function, u64 address,
		      s32 *size)
{
	const struct go_module *module = &table_of(object)->module;

	*size = value_at(module, function, field(module, function, FIELD_FRAME_SIZES), address);
	return *size != -1;
}

/* The name in entry @index of a function's tree of inlined calls, and the place of the call. */
static const char *inlined_call(struct go_module *module, const struct go_function *function,
				s32 index, u64 *call)
{
	bool is_short = module->format == GO_FORMAT_1_20;
	u64 size = is_short ? 16 : 20, tree = data_address(module, function, DATA_INLINES);
	size_t available;
	const u8 *bytes = object_bytes(module->object, tree + index * size, &available);
	u32 name_and_call[2];

	if (index < 0 || !tree || available < size)
		return NULL;
	memcpy(name_and_call, bytes + (is_short ? 4 : 12), sizeof(name_and_call));
	*call = function->address + name_and_call[1];
	return string_at(module, module->names + name_and_call[0]);
}

size_t go_lines(struct object *object, u64 address, struct go_line *lines, size_t limit)
{
	struct go_table *table = table_of(object);
	struct go_module *module = &table->module;
	const struct go_function *function = find(table, address);
	size_t count = 0;

	for (bool is_inlined = function; is_inlined && count < limit; count++) {
		s32 index = value_at(module, function,
				     further_table(module, function, TABLE_INLINES), address);

		lines[count] = line_at(module, function, address);

		const char *name = inlined_call(module, function, index, &address);

		is_inlined = name && count + 1 < limit;
		if (is_inlined)
			lines[count].function = name;
	}
	return count;
}

void go_visit_line_changes(struct object *object, const struct go_function *function,
			   void (*visit)(void *data, u64 address), void *data)
{
	const struct go_module *module = &table_of(object)->module;
	struct go_run lines = runs_of(module, function, field(module, function, FIELD_LINES));
	struct go_run files = runs_of(module, function, field(module, function, FIELD_FILES));

	visit(data, function->address);
	while (go_run_next(&lines))
		visit(data, lines.end);
	while (go_run_next(&files))
		visit(data, files.end);
}

int go_last_line(struct object *object, const struct go_function *function)
{
	const struct go_module *module = &table_of(object)->module;
	struct go_run lines = runs_of(module, function, field(module, function, FIELD_LINES));
	struct go_run inlines =
		runs_of(module, function, further_table(module, function, TABLE_INLINES));
	int last = function->line;

	while (go_run_next(&lines)) {
		while (inlines.end <= lines.start && go_run_next(&inlines))
			continue;
		if (inlines.value < 0)
			last = MAX(last, lines.value);
	}
	return last;
}

void go_visit_inlines(struct object *object, const struct go_function *function,
		      void (*visit)(void *data, const char *name), void *data)
{
	struct go_module *module = &table_of(object)->module;
	struct go_run run =
		runs_of(module, function, further_table(module, function, TABLE_INLINES));
	s32 last = -1;
	u64 call;

	while (go_run_next(&run))
		last = MAX(last, run.value);
	/* Each call has at least an instruction that marks it. */
	for (s32 i = 0; i <= last && (u64)i < MIN(function->size, INT32_MAX); i++) {
		const char *name = inlined_call(module, function, i, &call);

		if (name)
			visit(data, name);
	}
}
