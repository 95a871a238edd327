#include "provider/code/renamed.h"

#include <elf.h>

#include "arch/registers.h"
#include "provider/decoder/syscall_table.h"
#include "provider/place/kernel_types.h"
#include "sys/kallsyms.h"

static const struct renamed_function {
	const char *name, *successors;
} renamed_functions[] = {
#define RENAMED(name, successors) { #name, successors },
#include "provider/code/renamed.def"
#undef RENAMED
};

/* BTF leaves some functions out, and kallsyms is only for root on the running kernel. */
static bool exists(struct resolver *resolver, const char *name)
{
	struct btf_file *btf = kernel_btf(resolver, NULL, IGNORE_ERROR);

	if (btf && btf_has_function(btf, name))
		return true;

	struct kallsyms *kallsyms = objects_are_live(resolver_objects(resolver)) ?
					    kallsyms_running(IGNORE_ERROR) :
					    NULL;

	for (size_t i = 0; kallsyms && i < kallsyms->symbols.count; i++) {
		const char *symbol = kallsyms->symbols.items[i].name;

		/* It may have only a clone, such as NAME.isra.0. */
		if (starts_with(symbol, name) && strcspn(symbol, ".") == strlen(name))
			return true;
	}
	return false;
}

static bool advise_if_exists(struct resolver *resolver, const char *name, const char *suffix,
			     struct error *error)
{
	AUTO_FREE char *whole = xasprintf("%s%s", name, suffix);

	if (!exists(resolver, whole))
		return false;
	error_append(error, "\nthis kernel has %s in its place; its parameters may differ", whole);
	return true;
}

/* Allocators have had this suffix since the kernel began to profile their callers. */
static const char allocator_suffix[] = "_noprof";

static bool advise_listed(struct resolver *resolver, const char *name, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(renamed_functions); i++) {
		if (!streq(renamed_functions[i].name, name))
			continue;

		AUTO_FREE char *list = xstrdup(renamed_functions[i].successors);

		for (char *rest = list; rest;) {
			const char *successor = strsep(&rest, " ");

			if (advise_if_exists(resolver, successor, allocator_suffix, error) ||
			    advise_if_exists(resolver, successor, "", error))
				return true;
		}
	}
	return false;
}

/* What follows the prefix that a system call's function has had on some kernel; or NULL. */
static const char *strip_syscall_prefix(const char *name)
{
	static const char *const prefixes[] = { "sys_",	      "SyS_",	      "SYSC_",
						"__x64_sys_", "__arm64_sys_", "compat_sys_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	return NULL;
}

/* The name for `syscall.` of the call that this machine has as @stem and @suffix; or NULL. */
static const char *find_syscall(const char *stem, const char *suffix)
{
	AUTO_FREE char *name = xasprintf("%s%s", stem, suffix);

	for (const struct syscall_row *row = syscall_rows; row < syscall_rows + syscall_row_count;
	     row++)
		if (row->numbers[ABI_NATIVE] >= 0 &&
		    (streq(row->name, name) || streq(syscall_row_name(row), name)))
			return syscall_row_name(row);
	return NULL;
}

static bool advise_syscall(struct resolver *resolver, const char *stem, struct error *error)
{
	/* The call uname is the function sys_newuname, and aarch64 has openat but no open. */
	const char *plain = starts_with(stem, "new") ? stem + strlen("new") : stem;
	const char *call = find_syscall(stem, "") ?: find_syscall(plain, "");
	AUTO_FREE char *wrapper =
		xasprintf("__%s_sys_%s", machine_host()->elf == EM_X86_64 ? "x64" : "arm64", stem);
	bool has_wrapper = call && exists(resolver, wrapper);

	call = call ?: find_syscall(stem, "at");
	if (call)
		error_append(error, "\nprobe syscall.%s, which has the call's arguments", call);
	if (has_wrapper)
		error_append(error, "; the function is now %s, and takes only the saved registers",
			     wrapper);
	return call;
}

void advise_renamed_function(struct resolver *resolver, const char *name, struct error *error)
{
	const char *stem = strip_syscall_prefix(name);

	if (!*name || is_glob(name) || exists(resolver, name))
		return;
	if (!(stem && advise_syscall(resolver, stem, error)) &&
	    !advise_listed(resolver, name, error))
		advise_if_exists(resolver, name, allocator_suffix, error);
}
