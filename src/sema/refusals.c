/* SystemTap's functions that spile will never have, each with the reason. */
#include "sema/compiler.h"

static const struct {
	const char *names; /* a glob */
	const char *reason;
} refusals[] = {
	{ "set_kernel_*", "spile never writes to the kernel's memory" },
	{ "set_user_*", "spile never writes to a traced process" },
	{ "set_*_arg", "spile never changes a function's arguments" },
	{ "set_returnval", "spile never changes a function's result" },
	{ "[mu]delay", "spile never stalls the code that it traces" },
	{ "panic", "spile never stops the kernel" },
	{ "raise", "spile never signals a traced process; system(\"kill ...\") can" },
	{ "printk", "spile does not write to the kernel's log; use printf() or warn()" },
	{ "dump_stack", "spile does not write to the kernel's log; use print_backtrace()" },
	{ "ftrace", "spile does not write to the kernel's trace buffer; use printf()" },
	{ "regparm", "spile reads the arguments of 64-bit code only" },
	{ "python_*_backtrace", "spile does not unwind Python's own frames" },
	{ "module_size", "spile builds no kernel module" },
};

const char *refusal_of(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (glob_matches(refusals[i].names, function))
			return refusals[i].reason;
	return NULL;
}
