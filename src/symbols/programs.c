#include "symbols/programs.h"

#include <bpf/bpf.h>

enum {
	RELIST_NS = 200 * 1000 * 1000,
	FUNCTION_LIMIT = 256, /* the kernel's, in one program */
};

static void add_program(struct loaded_programs *programs, u32 id)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	u64 starts[FUNCTION_LIMIT] = {};
	u32 sizes[FUNCTION_LIMIT] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = FUNCTION_LIMIT,
		.nr_jited_func_lens = FUNCTION_LIMIT,
		.jited_ksyms = (uintptr_t)starts,
		.jited_func_lens = (uintptr_t)sizes,
	};

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }))
		return;

	const char *name = info.name[0] ? arena_printf(&programs->arena, "bpf_prog_%s", info.name) :
					  "bpf_prog";

	for (u32 i = 0; i < MIN(info.nr_jited_ksyms, FUNCTION_LIMIT); i++)
		vec_push_in(&programs->arena, &programs->functions,
			    (struct kernel_name){ { name, starts[i], sizes[i] }, "bpf" });
}

const struct kernel_name *loaded_programs_find(struct loaded_programs *programs, u64 address)
{
	if (monotonic_ns() - programs->listed_ns > RELIST_NS) {
		loaded_programs_free(programs);
		for (u32 id = 0; !bpf_prog_get_next_id(id, &id);)
			add_program(programs, id);
		programs->listed_ns = monotonic_ns();
	}
	vec_for_each(function, &programs->functions)
		if (address - function->symbol.start < function->symbol.size)
			return function;
	return NULL;
}

void loaded_programs_free(struct loaded_programs *programs)
{
	arena_free(&programs->arena);
	*programs = (struct loaded_programs){};
}
