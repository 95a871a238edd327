/* Draining an AUX ring, and following a hardware trace through the kernel. */
#include <sys/mman.h>
#include <unistd.h>

#include "path/file/cursor.h"
#include "path/hardware/aux.h"
#include "path/hardware/bts.h"
#include "unit.h"

/* The kernel's side of the rings. */
static struct mock {
	struct perf_event_mmap_page page;
	u8 records[256], trace[1024];
} mock;

static struct aux_ring reset_mock(void)
{
	mock = (struct mock){ .page = { .data_offset = offsetof(struct mock, records),
					.data_size = sizeof(mock.records),
					.aux_size = sizeof(mock.trace) } };
	return (struct aux_ring){ &mock.page, mock.trace };
}

static void put_record(u32 type, u64 offset, u64 size, u64 flags)
{
	u64 length = type == PERF_RECORD_AUX ? 32 : 24;
	u64 words[] = { type | length << 48, offset, size, flags };

	for (size_t i = 0; i < length; i++)
		mock.records[mock.page.data_head++ % sizeof(mock.records)] =
			words[i / 8] >> i % 8 * 8;
}

static void put_piece(struct text *written, size_t size, u64 flags)
{
	put_record(PERF_RECORD_AUX, mock.page.aux_head, size, flags);
	while (size--) {
		text_add_char(written, (char)random());
		mock.trace[mock.page.aux_head++ % sizeof(mock.trace)] =
			written->bytes[written->length - 1];
	}
}

static void drains_across_the_wrap(UNUSED void **state)
{
	AUTO_TEXT struct text written = {}, drained = {};
	struct aux_ring ring = reset_mock();

	srandom(1);
	for (int round = 0; round < 1000; round++) {
		for (long piece = random() % 4; piece; piece--) {
			put_piece(&written, random() % 300, 0);
			mock.page.aux_head += random() % 24; /* padding */
			if (random() % 4 == 0)
				put_record(PERF_RECORD_ITRACE_START, 0, 0, 0);
		}
		assert_int_equal(aux_drain(&ring, &drained), AUX_DRAINED);
		assert_int_equal(aux_backlog(&ring), 0);
		assert_int_equal(mock.page.data_tail, mock.page.data_head);
	}
	assert_true(written.length > 100 * sizeof(mock.trace));
	assert_int_equal(drained.length, written.length);
	assert_memory_equal(drained.bytes, written.bytes, written.length);
}

static void stops_at_each_loss(UNUSED void **state)
{
	AUTO_TEXT struct text written = {}, drained = {};
	struct aux_ring ring = reset_mock();

	put_piece(&written, 10, 0);
	put_piece(&written, 20, PERF_AUX_FLAG_TRUNCATED);
	put_piece(&written, 30, 0);
	put_record(PERF_RECORD_LOST, 0, 1, 0);
	put_piece(&written, 40, 0);
	assert_int_equal(aux_drain(&ring, &drained), AUX_CUT);
	assert_int_equal(drained.length, 30);
	assert_int_equal(aux_backlog(&ring), 70);
	assert_int_equal(aux_drain(&ring, &drained), AUX_CUT);
	assert_int_equal(drained.length, 60);
	assert_int_equal(aux_drain(&ring, &drained), AUX_DRAINED);

	put_piece(&written, sizeof(mock.trace) - 1, 0);
	assert_int_equal(aux_drain(&ring, &drained), AUX_CUT);
	assert_int_equal(aux_drain(&ring, &drained), AUX_DRAINED);
	assert_int_equal(drained.length, written.length);
	assert_memory_equal(drained.bytes, written.bytes, written.length);
}

#define USER 0x1000
#define KERNEL 0xffffffff81000000

/* Instructions of one byte. The region of an address is 1 in user space, and 2 in the kernel. */
static const struct replay_instruction *fetch(UNUSED void *context, u64 address)
{
	static const struct instruction branches[] = {
		{ USER + 1, 0, INSTRUCTION_SYSCALL, 1, 0 },
		{ KERNEL + 1, KERNEL + 0x20, INSTRUCTION_CALL, 1, 0 },
		{ KERNEL + 4, 0, INSTRUCTION_INDIRECT_JUMP, 1, 0 },
		{ KERNEL + 0x11, 0, INSTRUCTION_INDIRECT_JUMP, 1, 0 },
		{ KERNEL + 0x21, KERNEL + 0x28, INSTRUCTION_JUMP, 1, 0 },
		{ KERNEL + 0x28, 0, INSTRUCTION_RETURN, 1, 0 },
	};
	static struct replay_instruction found;

	found = (struct replay_instruction){ { address, 0, INSTRUCTION_PLAIN, 1, 0 },
					     1 + replay_is_kernel(address),
					     .is_hidden = address == KERNEL + 0x20 };
	for (size_t i = 0; i < ARRAY_SIZE(branches); i++)
		if (branches[i].address == address)
			found.decoded = branches[i];
	return &found;
}

static void describe(struct recording *recording, struct text *text)
{
	struct cursor *cursor = cursor_create(recording, &(struct cursor_selection){});

	for (const struct path_event *event; (event = cursor_next(cursor));) {
		u64 end = event->from.address + path_kind_is_branch(event->kind);

		for (u64 at = event->since.address; event->since.region && at < end; at++)
			text_printf(text, "%c%x ", replay_is_kernel(at) ? 'k' : 'u', (u8)at);
		if (event->kind == PATH_GAP || event->kind == PATH_MOVE)
			text_add_string(text, event->kind == PATH_GAP ? "gap " : "enter ");
	}
	cursor_destroy(cursor);
}

static void follows_the_kernel(UNUSED void **state)
{
	static const struct bts_record records[] = {
		{ USER + 1, KERNEL, 0 },	  /* a system call */
		{ KERNEL + 1, KERNEL + 0x20, 0 }, /* that stops for the recorder */
		{ KERNEL + 0x21, KERNEL + 0x28, 0 },
		{ KERNEL + 0x28, KERNEL + 2, 0 },
		{ KERNEL + 3, KERNEL + 0x10, 0 }, /* and is interrupted */
		{ KERNEL + 0x11, KERNEL + 3, 0 },
		{ KERNEL + 4, USER + 2, 0 },
		{ USER + 4, KERNEL + 0x10, 0 }, /* an interrupt in user space */
		{ KERNEL + 0x11, USER + 4, 0 },
	};
	int fd = memfd_create("recording", MFD_CLOEXEC);
	struct path_writer *writer = path_writer_create(fd, "recording", EM_X86_64, 0);
	struct replay replay = {
		fetch, NULL, true, .user.track = { .writer = writer, .thread = { 1, 1, 0 } },
		.kernel.track = { .writer = writer, .thread = { 1, 1, PATH_STREAM_KERNEL } }
	};
	AUTO_TEXT struct text text = {};
	struct recording *recording;
	struct error error;

	path_define_region(writer, &(struct path_region){ .start = USER, .size = 0x100 });
	path_define_region(writer, &(struct path_region){ .start = KERNEL, .size = 0x100 });
	replay_arrive(&replay, USER);
	bts_decode(&replay, (const u8 *)records, sizeof(records), 0);
	bts_run_to(&replay, USER + 6);
	replay_end(&replay);
	assert_true(path_writer_finish(writer, &error));

	recording = recording_open_descriptor(fd, "recording", &error);
	assert_non_null(recording);
	describe(recording, &text);
	assert_string_equal(text_string(&text), "u0 u1 enter k0 k1 gap k2 enter k10 k11 k3 k4 "
						"u2 u3 enter k10 k11 u4 u5 ");
	recording_close(recording);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(drains_across_the_wrap),
		cmocka_unit_test(stops_at_each_loss),
		cmocka_unit_test(follows_the_kernel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
