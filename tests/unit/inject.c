/* Injection into a stopped process, and relocated instructions that run there, with no recorder. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "sys/inject.h"
#include "sys/process.h"
#include "unit.h"

#if defined(__x86_64__) && defined(HAVE_ZYDIS)
#define CAN_RELOCATE
#include "arch/relocate_x86.h"
#endif

enum {
	SHARED_SIZE = 64 << 10,
	READ_FAILED = 255,
};

/* It blocks in read() for the address of a function, or 0, and exits with what that returns. */
struct child {
	int pipe;
	struct injection injection;
};

static _Noreturn void run_child(int pipe)
{
	int (*function)(void);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (read(pipe, &function, sizeof(function)) != sizeof(function))
		_exit(READ_FAILED);
	_exit(function ? function() : 0);
}

static bool is_asleep(int pid)
{
	AUTO_FREE char *state = process_status(pid, "State");

	return state[0] == 'S';
}

static u64 find_syscall(int pid, int memory_fd)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	VEC(struct maps_entry) mappings = {};
	AUTO_TEXT struct text text = {};
	struct maps_entry entry;
	struct error error;
	u64 address;

	assert_true(file_read(path, &text, &error));
	for (char *rest = text.bytes; maps_next(&rest, &entry);)
		vec_push(&mappings, entry);
	address = inject_find_syscall(memory_fd, mappings.items, mappings.count);
	vec_free(&mappings);
	return address;
}

static struct child stop_child(void)
{
	int ends[2], pid, status, memory_fd;
	struct child child;

	assert_int_equal(pipe(ends), 0);
	if ((pid = fork()) == 0)
		run_child(ends[0]);
	close(ends[0]);
	while (!is_asleep(pid))
		usleep(1000);
	assert_int_equal(ptrace(PTRACE_SEIZE, pid, 0, (long)PTRACE_O_TRACESYSGOOD), 0);
	assert_int_equal(ptrace(PTRACE_INTERRUPT, pid, 0, 0), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);

	AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);

	memory_fd = open(path, O_RDWR);
	child = (struct child){ ends[1],
				{ .tid = pid,
				  .memory_fd = memory_fd,
				  .syscall_instruction = find_syscall(pid, memory_fd) } };
	inject_begin(&child.injection);
	return child;
}

/* Lets the child go on with its read(), and returns its exit status. */
static int finish_child(struct child *child, u64 function)
{
	int pid = child->injection.tid, status;

	inject_end(&child->injection);
	assert_int_equal(ptrace(PTRACE_DETACH, pid, 0, 0), 0);
	assert_int_equal(write(child->pipe, &function, sizeof(function)), sizeof(function));
	assert_int_equal(waitpid(pid, &status, 0), pid);
	close(child->pipe);
	close(child->injection.memory_fd);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static u8 *share_memory(struct child *child, int protection, u64 *address)
{
	struct error error;
	AUTO_CLOSE int fd = inject_shared_memory(&child->injection, "unit", SHARED_SIZE, protection,
						 address, &error);

	if (fd < 0)
		fail_msg("%s", error.text);
	return mmap(NULL, SHARED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void calls_run_in_the_process(UNUSED void **state)
{
	struct child child = stop_child();

	assert_int_equal(inject(&child.injection, SYS_getpid), child.injection.tid);
	assert_int_equal(inject(&child.injection, SYS_close, 9999), -EBADF);
	assert_int_equal(finish_child(&child, 0), 0);
}

static void memory_is_shared(UNUSED void **state)
{
	struct child child = stop_child();
	s64 free_fd = inject(&child.injection, SYS_dup, STDERR_FILENO);
	u64 address;
	u8 *memory;

	inject(&child.injection, SYS_close, free_fd);
	memory = share_memory(&child, PROT_READ | PROT_WRITE, &address);
	assert_int_equal(inject(&child.injection, SYS_uname, address + 100), 0);
	assert_string_equal((char *)memory + 100, "Linux");
	assert_int_equal(inject(&child.injection, SYS_close, free_fd), -EBADF);
	assert_int_equal(finish_child(&child, 0), 0);
}

static void a_death_ends_the_calls(UNUSED void **state)
{
	struct child child = stop_child();

	assert_int_equal(inject(&child.injection, SYS_exit_group, 0), -ESRCH);
	assert_int_equal(inject(&child.injection, SYS_getpid), -ESRCH);
	inject_end(&child.injection);
}

#ifdef CAN_RELOCATE
enum {
	DATA_OFFSET = 0x1000
};

static int far_number = 42;

/*
 * Runs @code, whose operand is 0x10(%rip), as if it lay where that is the address of @far; or with
 * no @far, of the number 7 in the shared memory. Returns the low byte of the %rax that it leaves.
 */
static int run_relocated(const char *code, size_t size, const void *far)
{
	struct child child = stop_child();
	struct code_buffer buffer = {};
	struct x86_instruction instruction;
	enum x86_register spare = 0;
	u64 operand;

	buffer.bytes = share_memory(&child, PROT_READ | PROT_EXEC, &buffer.address);
	buffer.bytes[DATA_OFFSET] = 7;
	operand = far ? (uintptr_t)far : buffer.address + DATA_OFFSET;
	assert_true(x86_decode(&instruction, (const u8 *)code, size, operand - 0x10 - size));
	assert_true(x86_can_relocate(&instruction));
	assert_int_equal(x86_is_far(&buffer, &instruction), far != NULL);

	if (instruction_is_branch(instruction.basic.kind)) {
		x86_emit_load_target(&buffer, &instruction);
		code_emit(&buffer, 0xff, 0xe1); /* jmp *%rcx */
	} else if (!far || !x86_emit_far_address(&buffer, &instruction)) {
		if (far) {
			spare = x86_spare_register(&instruction);
			assert_int_equal(spare, X86_RSI); /* which a function need not save */
			x86_emit_constant(&buffer, spare, x86_next(&instruction));
		}
		x86_emit_copy(&buffer, &instruction, spare);
	}
	code_emit(&buffer, 0xc3); /* ret */
	return finish_child(&child, buffer.address);
}

static int return_nine(void)
{
	return 9;
}

static void relocated_instructions_run(UNUSED void **state)
{
	static int (*const far_pointer)(void) = return_nine;

	assert_int_equal(run_relocated("\x8b\x05\x10\0\0\0", 6, NULL), 7); /* mov */
	assert_int_equal(run_relocated("\x8b\x05\x10\0\0\0", 6, &far_number), 42);
	assert_int_equal(run_relocated("\x48\x8d\x05\x10\0\0\0", 7, (void *)0x1234),
			 0x34);							   /* lea */
	assert_int_equal(run_relocated("\xff\x25\x10\0\0\0", 6, &far_pointer), 9); /* jmp */
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_run_in_the_process),
		cmocka_unit_test(memory_is_shared),
		cmocka_unit_test(a_death_ends_the_calls),
#ifdef CAN_RELOCATE
		cmocka_unit_test(relocated_instructions_run),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
