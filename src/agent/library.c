#include "agent/library.h"

#include <elf.h>

/* The build has made it, so nothing in it needs checking against its size. */
extern const unsigned char agent_elf[];

#define HEADER ((const Elf64_Ehdr *)agent_elf)
#define SECTIONS ((const Elf64_Shdr *)(agent_elf + HEADER->e_shoff))

#define for_each_section(section)                                                                  \
	for (const Elf64_Shdr *(section) = SECTIONS; (section) < SECTIONS + HEADER->e_shnum;       \
	     (section)++)

void agent_library_copy(struct text *text)
{
	for_each_section(section)
	{
		if ((section->sh_type == SHT_RELA || section->sh_type == SHT_NOBITS) &&
		    section->sh_size)
			BUG("the agent has variables or relocations");
		if (section->sh_type != SHT_PROGBITS ||
		    (section->sh_flags & (SHF_ALLOC | SHF_WRITE)) != SHF_ALLOC)
			continue;
		text_add_repeated(text, 0, section->sh_addr - text->length);
		text_add(text, agent_elf + section->sh_offset, section->sh_size);
	}
}

u64 agent_library_find(const char *prefix, const char *name)
{
	for_each_section(section)
	{
		if (section->sh_type != SHT_SYMTAB)
			continue;

		const Elf64_Sym *symbols = (const Elf64_Sym *)(agent_elf + section->sh_offset);
		const char *names = (const char *)agent_elf + SECTIONS[section->sh_link].sh_offset;

		for (size_t i = 0; i < section->sh_size / sizeof(*symbols); i++) {
			const char *found = names + symbols[i].st_name;

			if (starts_with(found, prefix) && streq(found + strlen(prefix), name))
				return symbols[i].st_value;
		}
	}
	return 0;
}
