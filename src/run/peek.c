#include "run/peek.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/heap.h"
#include "bpf/backend.h"
#include "debuginfo/type/type.h"
#include "provider/place/kernel_types.h"

struct window {
	u64 task, jiffies, registers;
	char bytes[STRING_SIZE_LIMIT];
};

struct peek {
	bool tried;
	int program;
	struct window *window; /* NULL unless all went well */
};

/* Takes an address and a size, fills the window, and returns 0 unless the read faults. */
static int load_program(int map)
{
	const struct bpf_insn code[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_7, BPF_REG_1, 0, 0 },
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_8, BPF_REG_1, sizeof(u64), 0 },
		{ BPF_LD | BPF_DW, BPF_REG_6, BPF_PSEUDO_MAP_VALUE, 0, map },
		{},
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_task },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_6, BPF_REG_0, offsetof(struct window, task),
		  0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_jiffies64 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_6, BPF_REG_0,
		  offsetof(struct window, jiffies), 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_task_btf },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_0, 0, 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_task_pt_regs },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_6, BPF_REG_0,
		  offsetof(struct window, registers), 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1 },
		{ BPF_JMP | BPF_JGT, BPF_REG_8, 0, 5, STRING_SIZE_LIMIT },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6, 0, 0 },
		{ BPF_ALU64, BPF_REG_1, 0, 0, offsetof(struct window, bytes) }, /* an addition */
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_8, 0, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_7, 0, 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_kernel },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "spile_peek", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), NULL);
}

static void open_window(struct resolver *resolver, struct peek *peek)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "spile_peek", sizeof(u32),
					    sizeof(struct window), 1, &options);
	void *window = MAP_FAILED;
	struct error error;

	peek->tried = true;
	peek->program = map < 0 ? -1 : load_program(map);
	if (peek->program >= 0)
		window = mmap(NULL, sizeof(struct window), PROT_READ, MAP_SHARED, map, 0);
	if (window != MAP_FAILED) {
		peek->window = window;
		return;
	}
	bpf_refused("read the kernel's memory", &error);
	report_warning_to(resolver->diagnostics, "%s", error.text);
}

static void close_window(void *state)
{
	struct peek *peek = state;

	if (peek->window)
		munmap(peek->window, sizeof(*peek->window));
	close_descriptor(&peek->program);
}

/* The window, filled with @size bytes from @address; or NULL. A size of 0 never faults. */
static const struct window *look(struct resolver *resolver, u64 address, u64 size)
{
	struct peek *peek = resolver_state(resolver, "peek", sizeof(*peek), close_window);
	u64 arguments[] = { address, size };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments,
		    .ctx_size_in = sizeof(arguments));

	if (!peek->tried)
		open_window(resolver, peek);
	if (!peek->window || bpf_prog_test_run_opts(peek->program, &options))
		return NULL;
	return size && options.retval ? NULL : peek->window;
}

bool peek_memory(void *resolver, void *to, u64 address, size_t size)
{
	const struct window *window = look(resolver, address, size);

	if (window)
		memcpy(to, window->bytes, size);
	return window;
}

u64 peek_task(void *resolver)
{
	const struct window *window = look(resolver, 0, 0);

	return window ? window->task : 0;
}

u64 peek_jiffies(void *resolver)
{
	const struct window *window = look(resolver, 0, 0);

	return window ? window->jiffies : 0;
}

u64 peek_word(struct resolver *resolver, u64 address)
{
	u64 word = 0;

	peek_memory(resolver, &word, address, sizeof(word));
	return word;
}

u64 peek_member(struct resolver *resolver, u64 address, const char *type_name, const char *member)
{
	u32 offset;

	return kernel_offset(resolver, type_name, member, &offset) ?
		       peek_word(resolver, address + offset) :
		       0;
}

u64 peek_registers_offset(struct resolver *resolver)
{
	u64 stack = peek_member(resolver, peek_task(resolver), "struct task_struct", "stack");

	return stack ? look(resolver, 0, 0)->registers - stack : 0;
}

u64 peek_file(struct resolver *resolver, int fd)
{
	u64 files = peek_member(resolver, peek_task(resolver), "struct task_struct", "files");
	u64 table = peek_member(resolver, files, "struct files_struct", "fdt");

	return peek_word(resolver,
			 peek_member(resolver, table, "struct fdtable", "fd") + fd * sizeof(u64));
}

bool peek_own_pid(struct resolver *resolver, struct own_pid *pid)
{
	struct error ignored;
	const struct type *number = kernel_type(resolver, "struct upid", &ignored);
	u32 numbers, level;

	if (!number || !kernel_offset(resolver, "struct pid", "numbers", &numbers) ||
	    !kernel_offset(resolver, "struct pid", "level", &level))
		return false;
	pid->address =
		peek_member(resolver, peek_task(resolver), "struct task_struct", "thread_pid");
	pid->level = (u32)peek_word(resolver, pid->address + level);
	pid->namespace =
		peek_member(resolver, pid->address + numbers + pid->level * type_size(number),
			    "struct upid", "ns");
	return pid->namespace != 0;
}
