#include "path/hardware/loaded.h"

#include "path/file/format.h"

enum {
	PAGE = 4096
};

struct loaded_file *loaded_add_file(struct loaded_files *files, struct object *object,
				    struct error *error)
{
	struct loaded_file *file = arena_new(&files->arena, struct loaded_file);

	*file = (struct loaded_file){ object, .checked.arena = &files->arena };
	vec_push_in(&files->arena, &files->files, file);
	if (object_machine(object) != EM_X86_64 || !object_is_64_bit(object))
		return fail_with(NULL, error, 0, "%s is not for x86-64", object_path(object));
	file->image = (const u8 *)elf_rawfile(object_elf(object), &file->size);
	return file;
}

void loaded_free(struct loaded_files *files)
{
	vec_for_each(file, &files->files)
		object_close((*file)->object);
	arena_free(&files->arena);
}

void loaded_map(struct loaded_space *space, struct loaded_segment segment)
{
	vec_push_in(&space->files->arena, &space->segments, segment);
	space->instructions = (struct map){ .arena = &space->files->arena };
}

static void check_page(struct loaded_files *files, struct loaded_file *file, u64 offset)
{
	u64 start = offset / PAGE * PAGE;
	u32 size = MIN(PAGE, file->size - start);

	if (map_add_number(&file->checked, start))
		path_define_check(
			files->writer, file->number,
			&(struct path_check){ start, size,
					      format_checksum(file->image + start, size) });
}

static void define_segment(struct loaded_files *files, struct loaded_segment *segment)
{
	struct loaded_file *file = segment->file;
	struct path_object object = { PATH_OBJECT_FILE, object_path(file->object), file->size,
				      *object_build_id(file->object) };

	/* The vDSO has no file, so its code goes into the recording. */
	if (object_descriptor(file->object) < 0) {
		object.kind = PATH_OBJECT_MEMORY;
		segment->region.code = file->image + segment->region.offset;
	}
	if (!file->number)
		file->number = path_define_object(files->writer, &object);
	segment->region.object = file->number;
	segment->number = path_define_region(files->writer, &segment->region);
}

static void read_instruction(struct loaded_files *files, struct loaded_segment *segment,
			     u64 address, struct replay_instruction *found)
{
	u64 within = address - segment->region.start, offset = segment->region.offset + within;
	size_t size = MIN(sizeof(found->bytes), segment->region.size - within);

	if (!segment->number)
		define_segment(files, segment);
	found->region = segment->number;
	memcpy(found->bytes, segment->file->image + offset, size);
	decode_instruction(EM_X86_64, found->bytes, size, address, &found->decoded);
	check_page(files, segment->file, offset);
	check_page(files, segment->file, offset + size - 1);
}

const struct replay_instruction *loaded_fetch(void *context, u64 address)
{
	static const struct replay_instruction none;
	struct loaded_space *space = context;
	struct replay_instruction *known = map_get_number(&space->instructions, address);

	for (size_t i = space->segments.count; !known && i--;) {
		struct loaded_segment *segment = &space->segments.items[i];

		if (address - segment->region.start >= segment->region.size)
			continue;
		if (!segment->file)
			break;
		known = arena_new(&space->files->arena, struct replay_instruction);
		read_instruction(space->files, segment, address, known);
		*map_put_number(&space->instructions, address) = known;
	}
	if (!known)
		space->files->unknown = space->files->unknown ?: address;
	return known ?: &none;
}
