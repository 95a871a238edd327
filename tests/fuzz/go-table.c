/* Any bytes as Go's function table give functions that lie in the code, in order, with rules. */
#include <elf.h>

#include "debuginfo/elf/go_table.h"
#include "fuzz.h"
#include "stack/unwind/table.h"

enum {
	TEXT = 0x10000,
	TABLE = 0x20000,
	DATA = 0x30000,
	INPUT_LIMIT = 0x8000,
	MODULE_WORDS = 48,
	HEADER_SIZE = 72,
};

static const char names[] = "\0.text\0.gopclntab\0.noptrdata\0.shstrtab";

/* The input is both the table and the code. */
struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[5];
	u64 module[MODULE_WORDS];
	char names[ROUND_UP(sizeof(names), 8)];
	u8 input[];
};

/* A fuzzer would hardly find a header that passes, so the first bytes only choose among good ones.
 */
static void mend_header(struct image *image, size_t size)
{
	static const u32 formats[] = { 0xfffffffa, 0xfffffff0, 0xfffffff1, 0xfffffff1 };
	u8 choice = image->input[0];
	bool is_x86 = choice & 4;
	u64 words[HEADER_SIZE / 8], *offsets = words + (choice & 3 ? 4 : 3);

	memcpy(words, image->input, sizeof(words));
	words[0] = formats[choice & 3] | (u64)(is_x86 ? 1 : 4) << 48 | 8ULL << 56;
	words[1] = (u8)words[1];
	words[3] = choice & 8 ? TEXT : 0;
	for (int i = 0; i < 5; i++)
		offsets[i] = (i ? offsets[i - 1] : HEADER_SIZE) + (u8)offsets[i];
	memcpy(image->input, words, sizeof(words));
	image->header.e_machine = is_x86 ? EM_X86_64 : EM_AARCH64;
	image->module[0] = TABLE;
	image->module[1] = TABLE + offsets[0];
	image->module[22] = TEXT;
	image->module[38] = image->module[40] = TABLE + size / 2;
}

static struct object *open_sample(const u8 *data, size_t size)
{
	const size_t input = offsetof(struct image, input);
	AUTO_FREE struct image *image = xcalloc(1, input + size);
	struct error ignored;

	image->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_EXEC,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct image, segment),
		.e_shoff = offsetof(struct image, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(image->sections),
		.e_shstrndx = 4,
	};
	image->segment = (Elf64_Phdr){ PT_LOAD, PF_X, input, TEXT, TEXT, size, size, 1 };
	image->sections[1] = (Elf64_Shdr){ 1,	 SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
					   TEXT, input,	       .sh_size = size };
	image->sections[2] =
		(Elf64_Shdr){ 7, SHT_PROGBITS, SHF_ALLOC, TABLE, input, .sh_size = size };
	image->sections[3] = (Elf64_Shdr){ 18,
					   SHT_PROGBITS,
					   SHF_ALLOC,
					   DATA,
					   offsetof(struct image, module),
					   .sh_size = sizeof(image->module) };
	image->sections[4] =
		(Elf64_Shdr){ 29, SHT_STRTAB, .sh_offset = offsetof(struct image, names),
			      .sh_size = sizeof(names) };
	memcpy(image->names, names, sizeof(names));
	memcpy(image->input, data, size);
	mend_header(image, size);
	return object_open_memory(image, input + size, "sample", &ignored);
}

static void check_name(void *data UNUSED, const char *name)
{
	if (!strlen(name))
		BUG("a function has no name");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size < HEADER_SIZE || size > INPUT_LIMIT)
		return 0;

	struct object *object = open_sample(data, size);
	size_t count;
	const struct go_function *functions = go_functions(object, &count);
	struct go_line lines[4];
	u64 done = TEXT;

	object_stay_offline(object);
	for (size_t i = 0; i < count; i++) {
		const struct go_function *function = &functions[i];

		if (function->address < done || function->address + function->size > TEXT + size ||
		    go_function_at(object, function->address) != function)
			BUG("a function is out of place");
		done = function->address + function->size;
		for (size_t j = go_lines(object, done - 1, lines, ARRAY_SIZE(lines)); j; j--)
			check_name(NULL, lines[j - 1].function);
		go_last_line(object, function);
		go_visit_inlines(object, function, check_name, NULL);
	}
	free(unwind_table_of(object));
	object_close(object);
	return 0;
}
