#include "debuginfo/elf/plt.h"

#include <gelf.h>

/* Notes which function each slot of the global offset table is for. */
static void read_slots(struct object *object, Elf_Scn *section, const GElf_Shdr *header,
		       struct map *slots)
{
	Elf *elf = object_elf(object);
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header = {};
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(table, &table_header);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		u64 type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;

		if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
			const struct object_symbol *resolver =
				object_symbol_at(object, relocation.r_addend);

			name = resolver ? resolver->name : NULL;
		} else if (GELF_R_SYM(relocation.r_info) &&
			   gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol)) {
			name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		}
		if (name)
			*map_put_number(slots, relocation.r_offset) = (void *)name;
	}
}

/* The slot of `[endbr64] [bnd] jmp *slot(%rip)`, or 0. */
static u64 x86_slot(const u8 *code, size_t size, u64 address)
{
	size_t at = code[0] == 0xf3 ? 4 : 0;
	s32 distance;

	at += code[at] == 0xf2;
	if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
		return 0;
	memcpy(&distance, code + at + 2, sizeof(distance));
	return address + at + 6 + distance;
}

/* The slot of `adrp x16, page; ldr x17, [x16, #offset]`, or 0. */
static u64 aarch64_slot(const u8 *code, u64 address)
{
	u32 words[2];

	memcpy(words, code, sizeof(words));
	if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
		return 0;

	u64 pages = (words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3);

	return (address & ~0xfffULL) + ((s64)(pages << 43) >> 31) + 8ULL * (words[1] >> 10 & 0xfff);
}

static void read_section(struct object *object, const char *name, const struct map *slots,
			 struct arena *arena, struct plt_stubs *stubs)
{
	const struct object_section *section = object_section(object, name);
	bool is_x86 = object_machine(object) == EM_X86_64;
	size_t first = stubs->count;

	for (u64 at = 0; section && section->bytes && at + 8 <= section->size;
	     at += is_x86 ? 8 : 4) {
		u64 address = section->address + at;
		u64 slot = is_x86 ? x86_slot(section->bytes + at, section->size - at, address) :
				    aarch64_slot(section->bytes + at, address);
		const char *target = slot ? map_get_number(slots, slot) : NULL;

		if (!target)
			continue;
		if (stubs->count > first)
			vec_last(stubs)->size = address - vec_last(stubs)->start;
		vec_push_in(arena, stubs, (struct plt_stub){ address, section->size - at, target });
	}
}

void plt_read_stubs(struct object *object, struct arena *arena, struct plt_stubs *stubs)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	CLEANUP(map_free) struct map slots = {};
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object_elf(object), section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			read_slots(object, section, &header, &slots);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		read_section(object, names[i], &slots, arena, stubs);
}
