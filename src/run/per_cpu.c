/*
 * Many kernels do not say where __per_cpu_offset is. But a per-CPU map of spile's own has both a
 * per-CPU pointer and, through a helper, the address of each CPU's copy.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "provider/place/kernel_types.h"
#include "run/peek.h"

struct offsets {
	bool is_sought;
	int table; /* a map, whose one value is the array */
	u64 address;
};

static void destroy(void *state)
{
	close_descriptor(&((struct offsets *)state)->table);
}

/* Takes a CPU and a shift, and returns 32 bits of the address of that CPU's copy of the value. */
static int load_finder(int map)
{
	const struct bpf_insn code[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_3, BPF_REG_1, 0, 0 },
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_6, BPF_REG_1, sizeof(u64), 0 },
		{ BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -8, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0 },
		{ BPF_ALU64, BPF_REG_2, 0, 0, -8 }, /* an addition */
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map },
		{},
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_map_lookup_percpu_elem },

		/* Only a copy that a helper has made counts as a number. */
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -16, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10, 0, 0 },
		{ BPF_ALU64, BPF_REG_1, 0, 0, -8 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2, 0, 0, sizeof(u64) },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_10, 0, 0 },
		{ BPF_ALU64, BPF_REG_3, 0, 0, -16 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_kernel },
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_10, -8, 0 },
		{ BPF_ALU64 | BPF_RSH | BPF_X, BPF_REG_0, BPF_REG_6, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "spile_per_cpu", "Dual MIT/GPL", code,
			     ARRAY_SIZE(code), NULL);
}

static u64 find_copy(int finder, int cpu)
{
	u64 address = 0;

	for (unsigned shift = 0; shift < 64; shift += 32) {
		u64 arguments[] = { cpu, shift };
		LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments,
			    .ctx_size_in = sizeof(arguments));

		if (bpf_prog_test_run_opts(finder, &options))
			return 0;
		address |= (u64)options.retval << shift;
	}
	return address;
}

/* Where an array map's values begin; in a per-CPU one, they are the per-CPU pointers. */
static u64 values_of(struct resolver *resolver, int map)
{
	u64 array = peek_member(resolver, peek_file(resolver, map), "struct file", "private_data");
	u32 offset;

	return array && kernel_offset(resolver, "struct bpf_array", "value", &offset) ?
		       array + offset :
		       0;
}

static void find_offsets(struct resolver *resolver, struct offsets *offsets)
{
	int count = libbpf_num_possible_cpus();
	AUTO_CLOSE int sample = bpf_map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "spile_per_cpu",
					       sizeof(u32), sizeof(u64), 1, NULL);
	AUTO_CLOSE int finder = sample < 0 ? -1 : load_finder(sample);
	u64 pointer =
		finder < 0 || count <= 0 ? 0 : peek_word(resolver, values_of(resolver, sample));

	if (!pointer)
		return;

	AUTO_FREE u64 *table = xcalloc(count, sizeof(*table));

	for (int cpu = 0; cpu < count; cpu++) {
		u64 copy = find_copy(finder, cpu);

		if (!copy)
			return;
		table[cpu] = copy - pointer;
	}
	offsets->table = bpf_map_create(BPF_MAP_TYPE_ARRAY, "spile_per_cpu", sizeof(u32),
					count * sizeof(*table), 1, NULL);
	if (offsets->table >= 0 && !bpf_map_update_elem(offsets->table, &(u32){ 0 }, table, 0))
		offsets->address = values_of(resolver, offsets->table);
}

u64 per_cpu_offsets(struct resolver *resolver)
{
	struct offsets *offsets =
		resolver_state(resolver, "per-CPU offsets", sizeof(*offsets), destroy);

	if (!offsets->is_sought) {
		*offsets = (struct offsets){ .is_sought = true, .table = -1 };
		if (!resolver->release)
			find_offsets(resolver, offsets);
	}
	return offsets->address;
}
