#include "debuginfo/elf/linking.h"

#include <gelf.h>

enum {
	NOTE_HEADER_SIZE = 16,
	AARCH64_CONTROL_BLOCK_SIZE = 16
};

static bool find_segment(struct object *object, unsigned type, unsigned flags, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(object_elf(object), i, segment); i++)
		if (segment->p_type == type && (segment->p_flags & flags) == flags)
			return true;
	return false;
}

static bool has_dynamic_tag(struct object *object, s64 tag)
{
	const struct object_section *section = object_section(object, ".dynamic");
	Elf64_Dyn entry;

	for (size_t at = 0; section && section->bytes && at + sizeof(entry) <= section->size;
	     at += sizeof(entry)) {
		memcpy(&entry, section->bytes + at, sizeof(entry));
		if (entry.d_tag == tag)
			return true;
	}
	return false;
}

/* A PIE has a DT_DEBUG entry for the loader to fill in, and a library has none. */
bool linking_is_library(struct object *object)
{
	return !object_is_fixed(object) && !has_dynamic_tag(object, DT_DEBUG);
}

u64 linking_code_start(struct object *object)
{
	GElf_Phdr segment;

	return find_segment(object, PT_LOAD, PF_X, &segment) ? segment.p_vaddr : 0;
}

u64 linking_signature(struct object *object, u64 *bytes)
{
	const struct object_section *note = object_section(object, ".note.gnu.build-id") ?:
						    object_section(object, ".note.go.buildid");

	if (!note || !note->bytes || note->size < NOTE_HEADER_SIZE + sizeof(*bytes))
		return 0;
	memcpy(bytes, note->bytes + NOTE_HEADER_SIZE, sizeof(*bytes));
	return note->address + NOTE_HEADER_SIZE;
}

struct relocation {
	u64 slot;
	u64 target; /* its symbol's value, with the addend */
	bool has_symbol;
	const char *import; /* the name of a symbol that another file defines; else NULL */
};

struct relocation_kind {
	const char *section;
	unsigned x86_type, aarch64_type;
};

static const char *symbol_name(struct object *object, const Elf64_Sym *symbol)
{
	const struct object_section *names = object_section(object, ".dynstr");

	if (!names || !names->bytes || symbol->st_name >= names->size ||
	    names->bytes[names->size - 1])
		return "";
	return (const char *)names->bytes + symbol->st_name;
}

/* Steps to the next relocation of a kind. */
static bool next_relocation(struct object *object, const struct relocation_kind *kind, size_t *at,
			    struct relocation *relocation)
{
	const struct object_section *table = object_section(object, kind->section);
	const struct object_section *symbols = object_section(object, ".dynsym");
	unsigned type = object_machine(object) == EM_X86_64 ? kind->x86_type : kind->aarch64_type;
	Elf64_Rela entry;
	Elf64_Sym symbol;

	if (!table || !table->bytes || !symbols || !symbols->bytes || !object_is_64_bit(object))
		return false;
	while (*at + sizeof(entry) <= table->size) {
		memcpy(&entry, table->bytes + *at, sizeof(entry));
		*at += sizeof(entry);

		size_t index = ELF64_R_SYM(entry.r_info);

		if (ELF64_R_TYPE(entry.r_info) != type || index >= symbols->size / sizeof(symbol))
			continue;
		memcpy(&symbol, symbols->bytes + index * sizeof(symbol), sizeof(symbol));
		*relocation = (struct relocation){ entry.r_offset, symbol.st_value + entry.r_addend,
						   index != 0, NULL };
		if (index && symbol.st_shndx == SHN_UNDEF)
			relocation->import = symbol_name(object, &symbol);
		return true;
	}
	return false;
}

static const struct relocation_kind data_pointers = { ".rela.dyn", R_X86_64_GLOB_DAT,
						      R_AARCH64_GLOB_DAT };

u64 linking_import_slot(struct object *object, const char *name)
{
	struct relocation relocation;

	for (size_t at = 0; next_relocation(object, &data_pointers, &at, &relocation);)
		if (relocation.import && streq(relocation.import, name))
			return relocation.slot;
	return 0;
}

u64 linking_variable_slot(struct object *object, u64 address)
{
	struct relocation relocation;

	for (size_t at = 0; next_relocation(object, &data_pointers, &at, &relocation);)
		if (!relocation.import && relocation.target == address)
			return relocation.slot;
	return 0;
}

bool linking_thread_block(struct object *object, s64 *distance)
{
	GElf_Phdr segment;

	if (!find_segment(object, PT_TLS, 0, &segment))
		return false;

	u64 alignment = segment.p_align ?: 1;

	if (object_machine(object) == EM_AARCH64)
		*distance = (s64)ROUND_UP(AARCH64_CONTROL_BLOCK_SIZE, alignment);
	else
		*distance = -(s64)(segment.p_memsz +
				   (-(segment.p_vaddr + segment.p_memsz) & (alignment - 1)));
	return true;
}

/*
 * Prefers a slot for the wanted variable. Next best is one with no symbol, which must refer to this
 * file. A slot for another variable may be bound to a different file.
 */
static unsigned rank_slot(const struct thread_slot *slot, const struct relocation *relocation)
{
	return (slot->is_own ? 2 : !relocation->has_symbol) * (THREAD_SLOT_DISTANCE + 1) +
	       slot->kind;
}

struct thread_slot linking_thread_slot(struct object *object, u64 offset)
{
	static const struct {
		enum thread_slot_kind kind;
		struct relocation_kind relocation;
	} kinds[] = {
		{ THREAD_SLOT_MODULE, { ".rela.dyn", R_X86_64_DTPMOD64, R_AARCH64_TLS_DTPMOD } },
		{ THREAD_SLOT_DESCRIPTOR, { ".rela.dyn", R_X86_64_TLSDESC, R_AARCH64_TLSDESC } },
		{ THREAD_SLOT_DESCRIPTOR, { ".rela.plt", R_X86_64_TLSDESC, R_AARCH64_TLSDESC } },
		{ THREAD_SLOT_DISTANCE, { ".rela.dyn", R_X86_64_TPOFF64, R_AARCH64_TLS_TPREL } },
	};
	struct thread_slot best = {};
	struct relocation relocation;
	unsigned best_rank = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		for (size_t at = 0;
		     next_relocation(object, &kinds[i].relocation, &at, &relocation);) {
			struct thread_slot slot = { kinds[i].kind, relocation.slot,
						    relocation.target,
						    relocation.has_symbol &&
							    relocation.target == offset };

			if (!relocation.import && rank_slot(&slot, &relocation) > best_rank) {
				best = slot;
				best_rank = rank_slot(&slot, &relocation);
			}
		}
	}
	return best;
}
