#include "stack/vm/hotspot_tables.h"

enum {
	ENTRY_LIMIT = 2048, /* in each table; 21 has about 800 fields, 350 types and 1,200 flags */
	FLAG_SIZE_LIMIT = 64,
};

struct hotspot_tables {
	struct object *object;
	struct vm_loaded process;
	struct hotspot_field fields[ENTRY_LIMIT];
	struct {
		u64 name, base, kinds[2], size;
	} types[ENTRY_LIMIT];
};

/* Each ends with an entry of zeros, so it does no harm if the reading stops short. */
static bool read_table(const struct hotspot_tables *tables, const char *name, void *to, size_t size)
{
	u64 pointer = tables->process.bias + vm_find_symbol(tables->object, name).address, address;

	return vm_read_process(tables->process.pid, &address, sizeof(address), pointer) &&
	       (vm_read_process(tables->process.pid, to, size, address) || errno == EFAULT);
}

/* Constructors fill the tables, so the file does not have them. */
struct hotspot_tables *hotspot_read_tables(struct object *object, const struct vm_loaded *process)
{
	struct hotspot_tables *tables = xcalloc(1, sizeof(*tables));

	tables->object = object;
	tables->process = *process;
	if (read_table(tables, "gHotSpotVMStructs", tables->fields, sizeof(tables->fields)) &&
	    read_table(tables, "gHotSpotVMTypes", tables->types, sizeof(tables->types)))
		return tables;
	free(tables);
	return NULL;
}

/* The string at an address of the process, from its file. */
static const char *string_at(const struct hotspot_tables *tables, u64 address)
{
	size_t size;
	const u8 *bytes = object_bytes(tables->object, address - tables->process.bias, &size);

	return bytes && memchr(bytes, '\0', size) ? (const char *)bytes : "";
}

const struct hotspot_field *hotspot_find_field(const struct hotspot_tables *tables,
					       const char *type, const char *name)
{
	for (size_t i = 0; i < ENTRY_LIMIT && tables->fields[i].type; i++) {
		const struct hotspot_field *field = &tables->fields[i];

		if (!streq(string_at(tables, field->type), type))
			continue;

		/* One that has become a struct of one member is listed as "_flags._flags". */
		const char *listed = string_at(tables, field->name), *dot = strchr(listed, '.');

		if (streq(dot ? dot + 1 : listed, name))
			return field;
	}
	return NULL;
}

u64 hotspot_find_size(const struct hotspot_tables *tables, const char *type)
{
	for (size_t i = 0; i < ENTRY_LIMIT && tables->types[i].name; i++)
		if (streq(string_at(tables, tables->types[i].name), type))
			return tables->types[i].size;
	return 0;
}

u64 hotspot_read_static(const struct hotspot_tables *tables, const char *type, const char *name)
{
	const struct hotspot_field *field = hotspot_find_field(tables, type, name);
	u64 value;

	return field && vm_read_process(tables->process.pid, &value, sizeof(value),
					field->address) ?
		       value :
		       0;
}

bool hotspot_has_flag(const struct hotspot_tables *tables, const char *name)
{
	const struct hotspot_field *name_field = hotspot_find_field(tables, "JVMFlag", "_name");
	const struct hotspot_field *value_field = hotspot_find_field(tables, "JVMFlag", "_addr");
	u64 size = hotspot_find_size(tables, "JVMFlag") / sizeof(u64);
	u64 count = hotspot_read_static(tables, "JVMFlag", "numFlags");
	int pid = tables->process.pid;

	if (!name_field || !value_field || size > FLAG_SIZE_LIMIT || count > 2 * ENTRY_LIMIT ||
	    MAX(name_field->offset, value_field->offset) >= size * sizeof(u64))
		return false;

	AUTO_FREE u64 *flags = xcalloc(count + 1, size * sizeof(u64));
	u8 value;

	if (!vm_read_process(pid, flags, count * size * sizeof(u64),
			     hotspot_read_static(tables, "JVMFlag", "flags")))
		return false;
	for (const u64 *flag = flags; flag < flags + count * size; flag += size)
		if (streq(string_at(tables, flag[name_field->offset / sizeof(u64)]), name))
			return vm_read_process(pid, &value, 1,
					       flag[value_field->offset / sizeof(u64)]) &&
			       value;
	return false;
}
