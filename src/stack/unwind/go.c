#include "stack/unwind/go.h"

#include "debuginfo/elf/flow.h"

#define AARCH64_SAVE_FP 0xf81f83fdU /* stur x29, [sp, #-8] */

struct describer {
	struct object *object;
	const struct go_function *function;
	bool is_x86;
	u64 saved_from; /* the address from which the caller's frame pointer is in the frame */
	cfi_visitor *visit;
	void *data;
};

static bool is_runtime(const struct go_function *function, const char *name)
{
	return starts_with(function->name, "runtime.") &&
	       streq(function->name + strlen("runtime."), name);
}

bool unwind_go_is_signal_return(const struct go_function *function)
{
	return is_runtime(function, "sigreturn") || is_runtime(function, "sigreturn__sigaction");
}

/* Four bytes of code, or 0. */
static u32 code_at(const struct describer *self, u64 address)
{
	size_t available;
	const u8 *bytes = object_bytes(self->object, address, &available);
	u32 code = 0;

	if (available >= sizeof(code))
		memcpy(&code, bytes, sizeof(code));
	return code;
}

/* A prologue saves the frame pointer as it makes the frame, or by the very next instruction. */
static u64 find_save(const struct describer *self)
{
	struct go_run run;

	go_frame_sizes(self->object, self->function, &run);
	while (go_run_next(&run)) {
		if (run.value <= 0)
			continue;

		u32 next = code_at(self, run.start);

		if (!self->is_x86)
			return run.start + (next == AARCH64_SAVE_FP ? 4 : 0);
		if (run.value == 8 && (u8)code_at(self, run.start - 1) == 0x55) /* push %rbp */
			return run.start;
		if (next == 0x246c8948 || next == 0x24ac8948) /* mov %rbp, N(%rsp) */
			return run.start + (next == 0x246c8948 ? 5 : 8);
		break;
	}
	return UINT64_MAX;
}

/* On aarch64 the return address is at the bottom of a frame, and the frame pointer below that. */
static struct unwind_rule rule_by_size(const struct describer *self, u64 address, s32 size)
{
	bool is_saved = size && address >= self->saved_from;
	struct unwind_rule rule = { .kind = UNWIND_DIRECT };

	if (size < 0 || size > INT32_MAX / 2)
		return (struct unwind_rule){ .kind = UNWIND_UNSUPPORTED };
	if (self->is_x86) {
		rule.base = UNWIND_X86_SP;
		rule.offset = size + 8;
		rule.return_address = (struct unwind_save){ -8, SAVED_AT_CFA, 0 };
		if (is_saved)
			rule.frame_pointer = (struct unwind_save){ -16, SAVED_AT_CFA, 0 };
		return rule;
	}
	/* A call that a signal handler has injected lies below 16 bytes that the handler pushed. */
	if (is_runtime(self->function, "sigpanic") || is_runtime(self->function, "asyncPreempt"))
		rule.offset = 16;
	rule.base = UNWIND_ARM_SP;
	rule.offset += size;
	if (size)
		rule.return_address = (struct unwind_save){ -rule.offset, SAVED_AT_CFA, 0 };
	if (is_saved)
		rule.frame_pointer = (struct unwind_save){ -rule.offset - 8, SAVED_AT_CFA, 0 };
	return rule;
}

static void add_rule(const struct describer *self, u64 address, struct unwind_rule rule)
{
	self->visit(self->data, address, &rule);
}

static void describe_plain(const struct describer *self)
{
	struct go_run run;

	for (go_frame_sizes(self->object, self->function, &run); go_run_next(&run);) {
		add_rule(self, run.start, rule_by_size(self, run.start, run.value));
		if (run.start < self->saved_from && self->saved_from < run.end)
			add_rule(self, self->saved_from,
				 rule_by_size(self, self->saved_from, run.value));
	}
}

/* A load or a move to the stack pointer, or on x86-64 a rounding of it. */
static bool sets_stack_pointer(const struct describer *self, u32 code)
{
	if (!self->is_x86)
		return (code & 0xfffffc1f) == 0x9100001f;
	return (code & 0x38fffe) == 0x208b48 || (code & 0xc7fffb) == 0xc48948 ||
	       (code & 0xffffff) == 0xe48348;
}

static bool loads_frame_pointer(const struct describer *self, u32 code)
{
	return self->is_x86 ? (code & 0x38fffe) == 0x288b48 : (code & 0xfe40001f) == 0xf840001d;
}

/* These never return to the goroutine, so each is the root of the stack that it switches to. */
static bool never_switches_back(const struct go_function *function)
{
	return is_runtime(function, "mcall") || is_runtime(function, "morestack") ||
	       is_runtime(function, "clone");
}

/* The frame pointer still leads to the stack that the function was called on. */
static struct unwind_rule rule_after_switch(const struct describer *self, u64 address, s32 size,
					    bool is_reloaded)
{
	struct unwind_rule rule = rule_by_size(self, address, size);

	if (never_switches_back(self->function))
		return (struct unwind_rule){ .kind = UNWIND_OUTERMOST };
	if (self->saved_from == UINT64_MAX)
		return (struct unwind_rule){ .kind = UNWIND_SWITCHED };
	if (rule.frame_pointer.how != SAVED_AT_CFA || (is_reloaded && self->is_x86))
		return rule;
	/* Before Go 1.21, aarch64's systemstack() gives up the frame pointer as it switches. */
	if (is_reloaded)
		return (struct unwind_rule){ .kind = UNWIND_UNSUPPORTED };
	rule.base = self->is_x86 ? UNWIND_X86_FP : UNWIND_ARM_FP;
	rule.offset = -rule.frame_pointer.offset;
	return rule;
}

static void describe_switching(const struct describer *self)
{
	bool has_switched = false, is_reloaded = false;
	struct instruction instruction;
	struct go_run run;

	for (go_frame_sizes(self->object, self->function, &run); go_run_next(&run);) {
		for (u64 at = run.start; at < run.end; at += instruction.length) {
			if (!flow_instruction(self->object, at, &instruction)) {
				add_rule(self, at,
					 (struct unwind_rule){ .kind = UNWIND_UNSUPPORTED });
				return;
			}
			add_rule(self, at,
				 has_switched ?
					 rule_after_switch(self, at, run.value, is_reloaded) :
					 rule_by_size(self, at, run.value));
			has_switched |= sets_stack_pointer(self, code_at(self, at));
			is_reloaded = run.value &&
				      (is_reloaded || loads_frame_pointer(self, code_at(self, at)));
		}
	}
}

void unwind_go_run(struct object *object, const struct go_function *function, cfi_visitor *visit,
		   void *data)
{
	struct describer self = { object, function, object_machine(object) == EM_X86_64,
				  .visit = visit, .data = data };

	self.saved_from = find_save(&self);
	if (is_runtime(function, "goexit") || is_runtime(function, "mstart") ||
	    is_runtime(function, "rt0_go"))
		add_rule(&self, function->address,
			 (struct unwind_rule){ .kind = UNWIND_OUTERMOST });
	else if (function->switches_stack || never_switches_back(function))
		describe_switching(&self);
	else
		describe_plain(&self);
}
