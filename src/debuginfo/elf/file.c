#include "debuginfo/elf/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/inputs.h"
#include "debuginfo/elf/unpack.h"
#include "sys/root.h"

enum {
	/* DWARF gives discarded code the address 0, so a module's sections must start higher. */
	MODULE_BASE = 0x10000,
	COMPRESSION_ZSTD = 2
};

const char *elf_file_describe(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	const char *name = NULL;

	if (gelf_getshdr(section, header))
		name = elf_strptr(file->elf, file->section_names, header->sh_name);
	else
		*header = (GElf_Shdr){};
	return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (streq(elf_file_describe(file, section, &header), name) &&
		    header.sh_type != SHT_NOBITS)
			return section;
	return NULL;
}

Elf_Data *elf_file_data(const struct elf_file *file, const char *name)
{
	Elf_Data *data = elf_getdata(elf_file_section(file, name), NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_data(file, ".debug_info") || elf_file_data(file, ".zdebug_info");
}

static void read_build_id(struct elf_file *file)
{
	size_t size = 0, count = 0;
	const char *bytes = elf_rawfile(file->elf, &size);
	GElf_Shdr section;
	GElf_Phdr segment;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE &&
		    section.sh_offset <= size && section.sh_size <= size - section.sh_offset &&
		    build_id_from_notes(bytes + section.sh_offset, section.sh_size,
					&file->build_id))
			return;
	}
	elf_getphdrnum(file->elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &segment); i++) {
		if (segment.p_type == PT_NOTE && segment.p_offset <= size &&
		    segment.p_filesz <= size - segment.p_offset &&
		    build_id_from_notes(bytes + segment.p_offset, segment.p_filesz,
					&file->build_id))
			return;
	}
}

static void lay_out(struct elf_file *file)
{
	u64 next = MODULE_BASE;
	GElf_Shdr header;

	file->addresses = xcalloc(file->section_count + 1, sizeof(u64));
	for (size_t i = 1; i < file->section_count; i++) {
		if (!gelf_getshdr(elf_getscn(file->elf, i), &header) ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		file->addresses[i] = file->header.e_type == ET_REL ? next : header.sh_addr;
		/* The gap keeps the end of one section from being the start of the next. */
		next += ROUND_UP(header.sh_size + 1, 4096);
	}
}

void elf_file_lay_out_like(struct elf_file *file, const struct elf_file *model)
{
	AUTO_FREE bool *taken = xcalloc(model->section_count + 1, sizeof(bool));
	GElf_Shdr header;

	for (size_t i = 1; i < file->section_count; i++) {
		if (!file->addresses[i])
			continue;
		const char *name = elf_file_describe(file, elf_getscn(file->elf, i), &header);

		file->addresses[i] = 0;
		for (size_t j = 1; j < model->section_count && !file->addresses[i]; j++) {
			if (taken[j] ||
			    !streq(elf_file_describe(model, elf_getscn(model->elf, j), &header),
				   name))
				continue;
			file->addresses[i] = model->addresses[j];
			taken[j] = true;
		}
	}
}

static struct elf_file *create(int fd, const char *path)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));

	elf_version(EV_CURRENT);
	file->path = xstrdup(path);
	file->fd = fd;
	return file;
}

/* Reads the headers of file->elf, or closes the file. */
static struct elf_file *finish(struct elf_file *file, struct error *error)
{
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF ||
	    !gelf_getehdr(file->elf, &file->header)) {
		error_set(error, 0, "%s is not an ELF file", file->path);
	} else if (file->header.e_ident[EI_DATA] != ELFDATA2LSB) {
		error_set(error, 0, "%s is for a big-endian machine", file->path);
	} else if (elf_getshdrnum(file->elf, &file->section_count) ||
		   elf_getshdrstrndx(file->elf, &file->section_names)) {
		error_set(error, 0, "%s is damaged: %s", file->path, elf_errmsg(-1));
	} else {
		read_build_id(file);
		lay_out(file);
		return file;
	}
	elf_file_close(file);
	return NULL;
}

struct elf_file *elf_file_from_memory(void *bytes, size_t size, const char *path,
				      struct error *error)
{
	struct elf_file *file = create(-1, path);

	vec_push(&file->buffers, bytes);
	file->elf = elf_memory(bytes, size);
	return finish(file, error);
}

static struct elf_file *open_packed(struct elf_file *file, struct error *error)
{
	AUTO_TEXT struct text packed = {};
	struct text contents = {};

	if (!file_read_descriptor(file->fd, file->path, &packed, error) ||
	    !unpack(packed.bytes, packed.length, &contents, error)) {
		error_set(error, 0, "cannot unpack %s: %s", file->path, error->text);
		text_free(&contents);
		elf_file_close(file);
		return NULL;
	}
	vec_push(&file->buffers, contents.bytes);
	file->elf = elf_memory(contents.bytes, contents.length);
	return finish(file, error);
}

struct elf_file *elf_file_from_descriptor(int fd, const char *path, struct error *error)
{
	struct elf_file *file = create(fd, path);
	struct stat status;
	char magic[8];

	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		error_set(error, 0, "%s is not a regular file", path);
		elf_file_close(file);
		return NULL;
	}
	inputs_add(fd);
	if (pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	    unpack_recognises(magic, sizeof(magic)))
		return open_packed(file, error);
	/* Private, because relocating and unpacking write to it. */
	file->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	return finish(file, error);
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
	/* A path from a debuglink may lead to a FIFO, which must not block. */
	int fd = root_open("", path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return fail_with(NULL, error, errno, "cannot open %s", path);
	return elf_file_from_descriptor(fd, path, error);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	vec_for_each(buffer, &file->buffers)
		free(*buffer);
	vec_free(&file->buffers);
	free(file->addresses);
	free(file->path);
	free(file);
}

u64 elf_file_symbol_address(const struct elf_file *file, const GElf_Sym *symbol,
			    Elf32_Word extended_index)
{
	size_t index = symbol->st_shndx == SHN_XINDEX ? extended_index : symbol->st_shndx;

	if (file->header.e_type != ET_REL || index >= file->section_count)
		return symbol->st_value;
	return file->addresses[index] + symbol->st_value;
}

static const struct relocation_kind {
	unsigned machine, type, size;
	bool is_relative;
} relocation_kinds[] = {
	{ EM_X86_64, R_X86_64_32, 4, false },	   { EM_X86_64, R_X86_64_64, 8, false },
	{ EM_X86_64, R_X86_64_32S, 4, false },	   { EM_X86_64, R_X86_64_PC32, 4, true },
	{ EM_X86_64, R_X86_64_PLT32, 4, true },	   { EM_X86_64, R_X86_64_PC64, 8, true },
	{ EM_AARCH64, R_AARCH64_ABS32, 4, false }, { EM_AARCH64, R_AARCH64_ABS64, 8, false },
	{ EM_AARCH64, R_AARCH64_PREL32, 4, true }, { EM_AARCH64, R_AARCH64_PREL64, 8, true },
};

static const struct relocation_kind *find_relocation_kind(unsigned machine, unsigned type)
{
	for (size_t i = 0; i < ARRAY_SIZE(relocation_kinds); i++) {
		if (relocation_kinds[i].machine == machine && relocation_kinds[i].type == type)
			return &relocation_kinds[i];
	}
	return NULL;
}

static void apply_relocations(const struct elf_file *file, Elf_Scn *section,
			      const GElf_Shdr *header, u8 *bytes, size_t size)
{
	Elf_Scn *table = elf_getscn(file->elf, header->sh_link);
	int extension = elf_scnshndx(table);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	Elf_Data *indexes =
		extension > 0 ? elf_getdata(elf_getscn(file->elf, extension), NULL) : NULL;
	GElf_Rela relocation;
	GElf_Sym symbol;
	Elf32_Word index;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		const struct relocation_kind *kind = find_relocation_kind(
			file->header.e_machine, GELF_R_TYPE(relocation.r_info));

		if (!kind || relocation.r_offset > size ||
		    kind->size > size - relocation.r_offset ||
		    !gelf_getsymshndx(symbols, indexes, (int)GELF_R_SYM(relocation.r_info), &symbol,
				      &index))
			continue;
		u64 value = elf_file_symbol_address(file, &symbol, index) + relocation.r_addend;

		if (kind->is_relative)
			value -= file->addresses[header->sh_info] + relocation.r_offset;
		memcpy(bytes + relocation.r_offset, &value, kind->size);
	}
}

void elf_file_relocate(const struct elf_file *file, size_t index, u8 *bytes, size_t size)
{
	GElf_Shdr header;

	if (file->header.e_type != ET_REL)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_info == index)
			apply_relocations(file, section, &header, bytes, size);
	}
}

/* libelf knows zstd only from version 0.189. */
static bool unpack_zstd_section(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL);
	struct text contents = {};
	GElf_Chdr packing;

	if (!data || !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSION_ZSTD)
		return false;
	bool unpacked = unpack((u8 *)data->d_buf + skipped, data->d_size - skipped, &contents,
			       IGNORE_ERROR);

	vec_push(&file->buffers, contents.bytes);
	if (!unpacked)
		return false;
	data->d_buf = contents.bytes;
	data->d_size = contents.length;
	data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(u64)SHF_COMPRESSED;
	return gelf_update_shdr(section, header);
}

Dwarf *elf_file_open_dwarf(struct elf_file *file, struct error *error)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_file_describe(file, section, &header);

		if (starts_with(name, ".zdebug_"))
			elf_compress_gnu(section, 0, 0);
		else if (!starts_with(name, ".debug_") || header.sh_type == SHT_NOBITS)
			continue;
		if (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0 &&
		    !unpack_zstd_section(file, section, &header))
			return fail_with(NULL, error, 0, "cannot unpack %s of %s", name,
					 file->path);
		Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf)
			elf_file_relocate(file, elf_ndxscn(section), data->d_buf, data->d_size);
	}
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	if (!dwarf)
		error_set(error, 0, "cannot read the debug info in %s: %s", file->path,
			  dwarf_errmsg(-1));
	return dwarf;
}
