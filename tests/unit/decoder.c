/* Decoders, run natively over this test's own memory, and the table of system calls. */
#include "provider/decoder/decoder.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "provider/decoder/syscall_table.h"
#include "runtime/native.h"
#include "unit.h"

enum {
	HEAP_SIZE = 4 << 20,
	STRING_SIZE = 512,
};

static struct arena arena;
static struct resolver resolver = { .arena = &arena };
static struct runtime runtime;
static struct image image;
static ref frame, string;
static size_t pieces_copied;

static bool read_own_memory(UNUSED void *data, void *to, u64 address, size_t size)
{
	return runtime_read(SPACE_USER, to, address, size);
}

static int set_up(UNUSED void **state)
{
	image_init(&image, &arena, STRING_SIZE);
	frame = image_reserve(&image, REGION_SHARED, sizeof(struct frame));
	string = image_reserve(&image, REGION_SHARED, STRING_PLACE(STRING_SIZE));
	current_runtime = &runtime;
	runtime.heap = xcalloc(1, HEAP_SIZE);
	runtime.settings.string_size = runtime.settings.string_limit = STRING_SIZE;
	runtime.host.read_kernel = read_own_memory;
	return 0;
}

static int tear_down(UNUSED void **state)
{
	resolver_finish(&resolver);
	arena_free(&arena);
	free(runtime.heap);
	return 0;
}

static const char *run(ref decoder, u64 input)
{
	assert_true(decoder && image.end[REGION_SHARED] < HEAP_SIZE);
	for (; pieces_copied < image.pieces.count; pieces_copied++) {
		const struct image_piece *piece = &image.pieces.items[pieces_copied];

		memcpy(runtime.heap + piece->place, piece->bytes, piece->size);
	}
	rt_decode(frame, string, decoder, input);

	const struct string *result = (const void *)(runtime.heap + string);

	assert_int_equal(result->length, strlen(result->text));
	return result->text;
}

#define assert_decodes(name, input, text)                                                          \
	assert_string_equal(run(decoder_find(&resolver, &image, name), (u64)(input)), text)

static const char *run_call(const char *template, enum syscall_abi abi, const u64 *arguments)
{
	u64 registers[64] = {};

	for (unsigned i = 0; i < SYSCALL_REGISTERS; i++)
		registers[syscall_register_offset(abi, i) / sizeof(u64)] = arguments[i];
	return run(decoder_compile(&resolver, &image, template, abi), (u64)registers);
}

#define assert_call(abi, template, text, ...)                                                      \
	assert_string_equal(run_call(template, abi, (u64[SYSCALL_REGISTERS]){ __VA_ARGS__ }), text)

static void numbers_agree_with_printf(UNUSED void **state)
{
	u64 seed = 1;

	for (unsigned i = 0; i < 2000; i++) {
		seed = hash_number(seed, i);

		u64 edges[] = { 0, 9, 10, INT64_MAX, (u64)INT64_MIN, UINT64_MAX };
		u64 value = i < ARRAY_SIZE(edges) ? edges[i] : seed >> i % 64;

		assert_decodes("d", value, arena_printf(&arena, "%" PRId64, value));
		assert_decodes("u", value, arena_printf(&arena, "%" PRIu64, value));
		assert_decodes("x", value, arena_printf(&arena, "0x%" PRIx64, value));
		assert_decodes("o", value, arena_printf(&arena, "%#" PRIo64, value));
		assert_decodes("hex8", value, arena_printf(&arena, "%08" PRIx64, value));
	}
}

static void names_agree_with_the_c_library(UNUSED void **state)
{
	for (s64 code = 1; code <= EHWPOISON; code++)
		assert_decodes("errno", -code,
			       strerrorname_np(code) ?: arena_printf(&arena, "E#%" PRId64, code));
	assert_decodes("errno", -3333, "E#3333");
	assert_decodes("errno", -516, "ERESTART_RESTARTBLOCK");
	for (int signal = 1; signal <= SIGSYS; signal++) {
		char *name = arena_printf(&arena, "SIG%s",
					  signal == SIGIO ? "IO" : sigabbrev_np(signal));

		assert_decodes("signal", signal, name);
		assert_decodes("signal_mask", 1UL << (signal - 1), name);
	}
	assert_decodes("call_name", SYS_openat, "openat");
	assert_decodes("compat_call_name", 4, "write");
	assert_decodes("call_name", SYSCALL_NUMBER_LIMIT, "UNKNOWN");
	assert_decodes("call_name", -1, "UNKNOWN");
}

static void flags_are_joined(UNUSED void **state)
{
	assert_decodes("open_flags", O_RDONLY, "O_RDONLY");
	assert_decodes("open_flags", O_RDWR | O_TMPFILE, "O_RDWR|O_TMPFILE");
	assert_decodes("open_flags", O_WRONLY | O_DSYNC | O_DIRECTORY | O_NOFOLLOW | 1 << 30,
		       "O_WRONLY|O_DSYNC|O_DIRECTORY|O_NOFOLLOW|0x40000000");
	assert_decodes("file_flags", O_SYNC | O_DIRECT, "O_SYNC|O_DIRECT");
	assert_decodes("protection", 0, "PROT_NONE");
	assert_decodes("map_flags", 0, "0x0");
	assert_decodes("file_mode", S_IFCHR | 0644, "S_IFCHR|0644");
	assert_decodes("clone_flags", CLONE_VM | CLONE_VFORK | SIGCHLD,
		       "CLONE_VM|CLONE_VFORK|SIGCHLD");
	assert_decodes("futex_operation", 9 | 128 | 256,
		       "FUTEX_WAIT_BITSET_PRIVATE|FUTEX_CLOCK_REALTIME");
	assert_decodes("hexadecimal_result", -ENOMEM, "-12 (ENOMEM)");
	assert_decodes("hexadecimal_result", -8192, "0xffffffffffffe000");
}

static void text_stops_at_the_edge_of_memory(UNUSED void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *end = pages + page;

	assert_int_equal(mprotect(end, page, PROT_NONE), 0);
	memcpy(end - 3, "ab", 3);
	assert_decodes("text", end - 3, "\"ab\"");
	end[-1] = 'c';
	assert_decodes("text", end - 3, arena_printf(&arena, "%p", end - 3));
	assert_call(ABI_NATIVE, "<p$2 buffer3>", "\"abc\"", 0, (u64)(end - 3), 3);
	assert_decodes("timespec", end - 8, arena_printf(&arena, "%p", end - 8));
	assert_decodes("text", 0, "0x0");
	munmap(pages, 2 * page);
}

static void text_is_escaped_and_cut(UNUSED void **state)
{
	char long_text[2 * STRING_SIZE] = "";

	assert_decodes("text", "a\n\t\"\\\033\377", "\"a\\n\\t\\\"\\\\\\033\\377\"");
	assert_call(ABI_NATIVE, "<p$2 buffer3>", "\"a\\0b\"", 0, (u64) "a\0bc", 3);
	memset(long_text, 'x', sizeof(long_text) - 1);
	assert_true(
		ends_with(run(decoder_find(&resolver, &image, "text"), (u64)long_text), "x\"..."));
	assert_call(ABI_NATIVE, "<p$2 buffer3>", arena_printf(&arena, "\"%.45s\"...", long_text), 0,
		    (u64)long_text, 46);
}

static void structs_are_followed(UNUSED void **state)
{
	struct sockaddr_in four = { AF_INET, htons(8080), { htonl(0x7f000001) }, {} };
	struct sockaddr_in6 six = { AF_INET6, htons(80), 0, IN6ADDR_LOOPBACK_INIT, 0 };
	struct sockaddr_un local = { AF_UNIX, "/run/x" }, abstract = { AF_UNIX, "\0name" };
	const char *vector[] = { "a", (char *)8, "b c", NULL };

	assert_call(ABI_NATIVE, "<p$2 sockaddr3>", "{AF_INET, 127.0.0.1, 8080}", 0, (u64)&four, 16);
	assert_call(ABI_NATIVE, "<p$2 sockaddr3>",
		    "{AF_INET6, 0000:0000:0000:0000:0000:0000:0000:0001, 80}", 0, (u64)&six, 28);
	assert_call(ABI_NATIVE, "<p$2 sockaddr3>", "{AF_UNIX, \"/run\"}", 0, (u64)&local, 6);
	assert_call(ABI_NATIVE, "<p$2 sockaddr3>", "{AF_UNIX, \"\\000nam\"}", 0, (u64)&abstract, 6);
	assert_decodes("vector", vector, "[\"a\", 0x8, \"b c\"]");
	assert_decodes("timespec", (&(struct timespec){ 3, 42 }), "[3.000000042]");
	assert_decodes("timespec", 0, "NULL");
}

static void narrow_programs_have_narrow_words(UNUSED void **state)
{
	s32 times[] = { -1, 5 };

	assert_call(ABI_COMPAT, "<l$1 d> <L$1 u> <q$3 x>", "-1 4294967295 0x200000001", UINT32_MAX,
		    0, 1, 2);
	assert_string_equal(
		run(decoder_compile(&resolver, &image, "<. timespec>", ABI_COMPAT), (u64)times),
		"[-1.000000005]");
}

/* Compiling aborts on a template that is malformed, names nothing or nests too deeply. */
static void every_call_and_decoder_compiles(UNUSED void **state)
{
	bool taken[ABI_COUNT][SYSCALL_NUMBER_LIMIT] = {};
	struct names names = {};

	decoder_list(&names);
	vec_for_each(name, &names)
		assert_true(decoder_find(&resolver, &image, *name));
	vec_free(&names);
	for (size_t i = 0; i < syscall_row_count * ABI_COUNT; i++) {
		const struct syscall_row *row = &syscall_rows[i / ABI_COUNT];
		enum syscall_abi abi = i % ABI_COUNT;
		struct syscall_arguments arguments = syscall_row_parse(row, abi, &arena);

		if (row->numbers[abi] < 0)
			continue;
		assert_in_range(row->numbers[abi], 0, SYSCALL_NUMBER_LIMIT - 1);
		assert_false(taken[abi][row->numbers[abi]]);
		taken[abi][row->numbers[abi]] = true;
		vec_for_each(argument, &arguments) {
			bool is_pair =
				abi == ABI_COMPAT && scalar_of(argument->type, abi).width == 64;

			if (argument->index + is_pair >= SYSCALL_REGISTERS)
				fail_msg("%s has too many arguments", row->name);
			assert_true(decoder_compile(
				&resolver, &image,
				arena_printf(&arena, "<. %s>", argument->decoder), abi));
			vec_for_each(local, &argument->locals)
				assert_true(!local->decoder ||
					    decoder_find(&resolver, &image, local->decoder));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_agree_with_printf),
		cmocka_unit_test(names_agree_with_the_c_library),
		cmocka_unit_test(flags_are_joined),
		cmocka_unit_test(text_stops_at_the_edge_of_memory),
		cmocka_unit_test(text_is_escaped_and_cut),
		cmocka_unit_test(structs_are_followed),
		cmocka_unit_test(narrow_programs_have_narrow_words),
		cmocka_unit_test(every_call_and_decoder_compiles),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
