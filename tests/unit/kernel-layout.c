/* The kernel's members that stacks are taken by, in BTF that lacks some of them. */
#include <bpf/btf.h>

#include "debuginfo/type/btf.h"
#include "stack/block/block.h"
#include "unit.h"

static struct settings settings;
static struct error error;

/* Adds a struct of words, whose names have spaces between. The first is at offset 0. */
static void add_struct(struct btf *btf, int word, const char *name, const char *members)
{
	AUTO_FREE char *names = xstrdup(members);
	int index = 0;

	assert_true(btf__add_struct(btf, name, 64) > 0);
	for (char *rest = names; rest; index++)
		assert_int_equal(btf__add_field(btf, strsep(&rest, " "), word, 64 * index, 0), 0);
}

/* Describes a kernel that has an mm_struct, and @structs: pairs of a name and its members. */
static bool describe(struct stack_needs needs, const char *const *structs)
{
	AUTO_FREE struct stack_memory *memory = xcalloc(1, sizeof(*memory));
	struct btf *made = btf__new_empty();
	int word = btf__add_int(made, "long", 8, BTF_INT_SIGNED);
	u32 size;

	add_struct(made, word, "mm_struct", "start_code");
	for (; *structs; structs += 2)
		add_struct(made, word, structs[0], structs[1]);

	const void *bytes = btf__raw_data(made, &size);
	struct btf_file *btf = btf_open_bytes(bytes, size, NULL, &error);

	assert_non_null(btf);
	settings = (struct settings){ .machine = UNWIND_X86_64 };

	bool is_described = stack_block_describe_kernel(&(struct stack_block){ .memory = memory },
							btf_types(btf), &needs, &settings, &error);

	btf_close(btf);
	btf__free(made);
	return is_described;
}

#define KERNEL(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct stack_needs kernel_stacks = { .symbols[SPACE_KERNEL] = true };

static void optional_members_are_absent(UNUSED void **state)
{
	assert_true(describe(kernel_stacks, KERNEL("task_struct", "flags mm")));
	assert_int_equal(settings.task_mm, 8);
	assert_int_equal(settings.task_on_cpu, MEMBER_ABSENT);
	assert_int_equal(settings.task_utask, MEMBER_ABSENT);
	assert_int_equal(settings.task_kretprobes, MEMBER_ABSENT);
	assert_int_equal(settings.mm_changes, MEMBER_ABSENT);
	assert_int_equal(settings.module_orc_count, MEMBER_ABSENT);
}

static void offset_zero_is_present(UNUSED void **state)
{
	assert_true(describe(kernel_stacks,
			     KERNEL("task_struct", "rethooks flags mm kretprobe_instances",
				    "rethook_node", "llist ret_addr", "kretprobe_instance",
				    "ret_addr rph llist")));
	assert_int_equal(settings.mm_code, 0);
	assert_int_equal(settings.task_kretprobes, 0);
	assert_int_equal(settings.kretprobe_link, 0);
	assert_int_equal(settings.kretprobe_address, 8);
}

static void required_members_are_named(UNUSED void **state)
{
	assert_false(describe(kernel_stacks, KERNEL("task_struct", "flags")));
	assert_string_equal(error.text, "cannot take stacks: this kernel has no task_struct.mm");

	assert_false(describe((struct stack_needs){ .names[SPACE_USER] = true },
			      KERNEL("task_struct", "flags mm start_time")));
	assert_string_equal(error.text,
			    "cannot take stacks: this kernel has no task_struct.self_exec_id");

	assert_false(
		describe((struct stack_needs){ .tasks = true }, KERNEL("task_struct", "flags mm")));
	assert_string_equal(error.text,
			    "cannot take stacks: this kernel has no "
			    "task_struct.thread.sp or task_struct.thread.cpu_context.sp");
}

static void a_feature_requires_all_of_its_members(UNUSED void **state)
{
	const char *const *kernel =
		KERNEL("task_struct", "flags mm rethooks utask", "rethook_node", "llist");

	assert_true(describe((struct stack_needs){}, kernel));

	assert_false(describe(kernel_stacks, kernel));
	assert_string_equal(error.text, "cannot take stacks: this kernel has no "
					"rethook_node.ret_addr or kretprobe_instance.ret_addr");

	assert_false(describe((struct stack_needs){ .unwinds = true }, kernel));
	assert_string_equal(error.text, "cannot take stacks: this kernel has no "
					"mm_struct.uprobes_state.xol_area");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(optional_members_are_absent),
		cmocka_unit_test(offset_zero_is_present),
		cmocka_unit_test(required_members_are_named),
		cmocka_unit_test(a_feature_requires_all_of_its_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
