/* How a virtual machine's description reads its file and its process. */
#include <gelf.h>
#include <sys/uio.h>

#include "stack/vm/type.h"

static Elf_Scn *find_symbol_table(Elf *elf, GElf_Shdr *header, u32 type)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

/* What a file exports and imports; or if it is static, all its symbols. Either may be NULL. */
struct raw_symbols {
	Elf_Data *entries, *names;
};

static struct raw_symbols symbols_of(struct object *object)
{
	Elf *elf = object_elf(object);
	GElf_Shdr header;
	Elf_Scn *table = find_symbol_table(elf, &header, SHT_DYNSYM) ?:
				 find_symbol_table(elf, &header, SHT_SYMTAB);
	Elf_Data *names = table ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;

	if (!names || !names->d_buf || !names->d_size || ((char *)names->d_buf)[names->d_size - 1])
		return (struct raw_symbols){};
	return (struct raw_symbols){ elf_getdata(table, NULL), names };
}

/* The name of symbol number @index, or NULL after the last. */
static const char *get_symbol(struct raw_symbols symbols, int index, GElf_Sym *symbol)
{
	if (!symbols.entries || !gelf_getsym(symbols.entries, index, symbol))
		return NULL;
	return symbol->st_name < symbols.names->d_size ?
		       (char *)symbols.names->d_buf + symbol->st_name :
		       "";
}

struct object_symbol vm_find_symbol(struct object *object, const char *name)
{
	struct raw_symbols symbols = symbols_of(object);
	const char *found;
	GElf_Sym symbol;

	for (int i = 0; (found = get_symbol(symbols, i, &symbol)); i++)
		if (symbol.st_shndx != SHN_UNDEF && streq(found, name))
			return (struct object_symbol){ name, symbol.st_value,
						       .size = symbol.st_size };
	return (struct object_symbol){};
}

bool vm_imports_any(struct object *object, const char *const *patterns)
{
	struct raw_symbols symbols = symbols_of(object);
	const char *found;
	GElf_Sym symbol;

	for (int i = 0; (found = get_symbol(symbols, i, &symbol)); i++)
		for (size_t k = 0; symbol.st_shndx == SHN_UNDEF && patterns[k]; k++)
			if (*found == *patterns[k] && glob_matches(patterns[k], found))
				return true;
	return false;
}

bool vm_read_process(int pid, void *to, size_t size, u64 address)
{
	const struct iovec local = { to, size }, remote = { (void *)(uintptr_t)address, size };

	errno = EFAULT; /* for a read that stops short */
	return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
