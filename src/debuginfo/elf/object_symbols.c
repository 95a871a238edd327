/* The ELF symbols of an object. */
#include "base/search.h"
#include "debuginfo/elf/go_table.h"
#include "debuginfo/elf/object_private.h"
#include "debuginfo/elf/unpack.h"

enum {
	SCANS_BEFORE_INDEXING = 24
};

static bool classify(const GElf_Sym *symbol, enum object_symbol_kind *kind)
{
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
		*kind = OBJECT_SYMBOL_FUNCTION;
		return true;
	case STT_GNU_IFUNC:
		*kind = OBJECT_SYMBOL_IFUNC;
		return true;
	case STT_OBJECT:
		*kind = OBJECT_SYMBOL_DATA;
		return true;
	case STT_TLS:
		*kind = OBJECT_SYMBOL_THREAD_LOCAL;
		return true;
	case STT_NOTYPE:
		*kind = OBJECT_SYMBOL_LABEL;
		return symbol->st_shndx != SHN_ABS;
	default:
		return false;
	}
}

static void read_table(struct object *object, const struct elf_file *file, Elf_Scn *table,
		       const GElf_Shdr *header)
{
	int extension = file->section_count >= SHN_LORESERVE ? elf_scnshndx(table) : 0;
	Elf_Data *data = elf_getdata(table, NULL);
	Elf_Data *indexes =
		extension > 0 ? elf_getdata(elf_getscn(file->elf, extension), NULL) : NULL;
	enum object_symbol_kind kind;
	GElf_Sym symbol;
	Elf32_Word index;

	if (data && !object->symbols.all.items) {
		object->symbols.all.capacity = data->d_size / sizeof(Elf64_Sym) + 1;
		object->symbols.all.items =
			xmalloc_large(object->symbols.all.capacity * sizeof(struct object_symbol));
	}
	for (int i = 1; gelf_getsymshndx(data, indexes, i, &symbol, &index); i++) {
		const char *name = elf_strptr(file->elf, header->sh_link, symbol.st_name);

		/* aarch64 marks runs of code and data with $x and $d. */
		if (symbol.st_shndx == SHN_UNDEF || !classify(&symbol, &kind) || !name ||
		    !name[0] || name[0] == '$')
			continue;
		const char *version = object->kind == OBJECT_PROGRAM ? strchr(name, '@') : NULL;

		vec_push(&object->symbols.all,
			 (struct object_symbol){
				 .name = version ? arena_strndup(&object->arena, name,
								 version - name) :
						   name,
				 .address = elf_file_symbol_address(file, &symbol, index),
				 .size = symbol.st_size,
				 .kind = kind,
				 .is_global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
				 .is_weak = GELF_ST_BIND(symbol.st_info) == STB_WEAK,
			 });
	}
}

static bool read_symbols(struct object *object, const struct elf_file *file, unsigned type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			read_table(object, file, section, &header);
			return true;
		}
	}
	return false;
}

/* MiniDebugInfo, as on Fedora: a compressed ELF file with a stripped program's functions. */
static struct elf_file *open_embedded(const struct elf_file *file)
{
	const Elf_Data *data = elf_file_data(file, ".gnu_debugdata");
	struct text contents = {};

	if (data && unpack(data->d_buf, data->d_size, &contents, IGNORE_ERROR))
		return elf_file_from_memory(contents.bytes, contents.length, file->path,
					    IGNORE_ERROR);
	text_free(&contents);
	return NULL;
}

/* A wrapper gets a suffix as the linker would give it, so that a name means one function. */
static void add_go_functions(struct object *object)
{
	size_t count;
	const struct go_function *functions = go_functions(object, &count);

	if (!count)
		return;
	/* A symbol table from Go's linker has this. A stripped one may still list C functions. */
	vec_for_each(symbol, &object->symbols.all) {
		if (streq(symbol->name, "runtime.main"))
			return;
	}
	object->symbols.has_go_functions = true;
	for (const struct go_function *each = functions; each < functions + count; each++) {
		const char *name = each->name;

		if (go_function_borrows_name(each))
			name = arena_printf(&object->arena, "%s.%s", name,
					    each->abi == GO_ABI_STACK ? "abi0" : "wrapper");
		vec_push(&object->symbols.all, (struct object_symbol){
						       .name = name,
						       .address = each->address,
						       .size = each->size,
						       .kind = OBJECT_SYMBOL_FUNCTION,
						       .is_global = true,
					       });
	}
}

const struct object_symbol *object_symbols(struct object *object, size_t *count)
{
	struct object_symbol_table *table = &object->symbols;

	if (!table->loaded && !read_symbols(object, object->file, SHT_SYMTAB) &&
	    !read_symbols(object, object_debug_file(object), SHT_SYMTAB)) {
		table->embedded = open_embedded(object->file);
		read_symbols(object, object->file, SHT_DYNSYM);
		read_symbols(object, table->embedded, SHT_SYMTAB);
	}
	if (!table->loaded && object->kind == OBJECT_PROGRAM) {
		add_go_functions(object);
		object_bound_symbols(object);
	}
	table->loaded = true;
	*count = table->all.count;
	return table->all.items;
}

const struct object_symbol *object_symbol(struct object *object, const char *name)
{
	struct object_symbol_table *table = &object->symbols;
	const struct object_symbol *best = NULL;
	size_t count;
	const struct object_symbol *symbols = object_symbols(object, &count);

	if (table->name_scans == SCANS_BEFORE_INDEXING)
		return map_get(&table->by_name, name);
	if (++table->name_scans == SCANS_BEFORE_INDEXING) {
		for (size_t i = 0; i < count; i++) {
			void **entry = map_put(&table->by_name, symbols[i].name);

			best = *entry;
			if (!best || symbols[i].is_global > best->is_global)
				*entry = (void *)&symbols[i];
		}
		return map_get(&table->by_name, name);
	}
	for (size_t i = 0; i < count; i++) {
		if (symbols[i].name[0] == name[0] && streq(symbols[i].name, name) &&
		    (!best || symbols[i].is_global > best->is_global))
			best = &symbols[i];
	}
	return best;
}

const struct object_symbol *object_unique_symbol(struct object *object, const char *name)
{
	const struct object_symbol *found = object_symbol(object, name);

	vec_for_each(symbol, &object->symbols.all) {
		if (found && symbol->address != found->address && streq(symbol->name, name))
			return NULL;
	}
	return found;
}

/* glibc has such a name for its own calls of a function. */
static bool is_internal_alias(const struct object_symbol *symbol)
{
	return starts_with(symbol->name, "__GI_");
}

/* Orders by address, and aliases so that the best name comes last. */
static int compare_symbols(const struct object_symbol *a, const struct object_symbol *b)
{
	return compare_u64(a->address, b->address)			       ?:
		       compare_u64(!b->size, !a->size)			       ?:
		       compare_u64(b->kind, a->kind)			       ?:
		       compare_u64(a->is_global, b->is_global)		       ?:
		       compare_u64(is_internal_alias(b), is_internal_alias(a)) ?:
		       compare_u64(strspn(b->name, "_"), strspn(a->name, "_")) ?:
		       compare_u64(b->is_weak, a->is_weak)		       ?:
		       strcmp(b->name, a->name);
}

static int compare_symbol_pointers(const void *a, const void *b)
{
	return compare_symbols(*(const struct object_symbol *const *)a,
			       *(const struct object_symbol *const *)b);
}

/* The last symbol at or below an address, and the last such that has a size. */
struct neighbours {
	const struct object_symbol *any, *sized;
};

static struct neighbours scan_neighbours(const struct object_symbol_table *table, u64 address)
{
	struct neighbours found = {};

	vec_for_each(symbol, &table->all) {
		if (symbol->address > address || symbol->kind == OBJECT_SYMBOL_THREAD_LOCAL ||
		    (found.sized && symbol->address < found.sized->address))
			continue;
		if (!found.any || compare_symbols(symbol, found.any) > 0)
			found.any = symbol;
		if (symbol->size && (!found.sized || compare_symbols(symbol, found.sized) > 0))
			found.sized = symbol;
	}
	return found;
}

static struct neighbours search_neighbours(struct object_symbol_table *table, u64 address)
{
	struct neighbours found = {};

	if (!table->by_address.count) {
		vec_for_each(symbol, &table->all) {
			if (symbol->kind != OBJECT_SYMBOL_THREAD_LOCAL)
				vec_push(&table->by_address, symbol);
		}
		vec_sort(&table->by_address, compare_symbol_pointers);
	}
	const struct object_symbol **sorted = table->by_address.items;
	size_t low = vec_partition_point(symbol, &table->by_address, (*symbol)->address <= address);

	found.any = low ? sorted[low - 1] : NULL;
	while (low && !sorted[low - 1]->size)
		low--;
	found.sized = low ? sorted[low - 1] : NULL;
	return found;
}

const struct object_symbol *object_symbol_at(struct object *object, u64 address)
{
	struct object_symbol_table *table = &object->symbols;
	struct neighbours found;
	size_t count;

	object_symbols(object, &count);
	if (table->address_scans < SCANS_BEFORE_INDEXING) {
		table->address_scans++;
		found = scan_neighbours(table, address);
	} else {
		found = search_neighbours(table, address);
	}
	if (found.sized && address - found.sized->address < found.sized->size)
		return found.sized;

	const struct object_section *section = object_section_at(object, address);

	if (found.any && !found.any->size && section && found.any->address >= section->address)
		return found.any;
	return NULL;
}

void object_free_symbols(struct object *object)
{
	vec_free(&object->symbols.all);
	vec_free(&object->symbols.by_address);
	map_free(&object->symbols.by_name);
	elf_file_close(object->symbols.embedded);
}
