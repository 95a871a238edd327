#include "sys/packages.h"

#include "base/file.h"

/* Each is known by a word of ID or ID_LIKE in os-release(5). */
static const struct distribution {
	const char *id;
	const char *names[PACKAGE_COUNT];
} distributions[] = {
	/* clang-format off */
	{ "debian", { "linux-image-*-dbg", "libc6-dbg", "-dbgsym", "debuginfod", "libmicrohttpd12",
		      "openssh-client", "libzydis-dev" } },
	{ "ubuntu", { "linux-image-*-dbgsym", "libc6-dbg", "-dbgsym", "debuginfod",
		      "libmicrohttpd12", "openssh-client", "libzydis-dev" } },
	{ "fedora", { "kernel-debuginfo-*", "glibc-debuginfo", "-debuginfo",
		      "elfutils-debuginfod-client", "libmicrohttpd", "openssh-clients",
		      "zydis-devel" } },
	{ "suse", { "kernel-default-debuginfo", "glibc-debuginfo", "-debuginfo", "debuginfod-client",
		    "libmicrohttpd12", "openssh-clients", "zydis-devel" } },
	{ "alpine", { NULL, "musl-dbg", "-dbg", "elfutils", "libmicrohttpd", "openssh-client",
		      "zydis-dev" } },
	{ "arch", { NULL, "glibc-debug", "-debug", "debuginfod", "libmicrohttpd", "openssh",
		    "zydis" } },
	/* clang-format on */
};

static const struct distribution *find_in_field(const char *text, const char *field)
{
	const char *start = strstr(text, field);
	AUTO_FREE char *value =
		start ? xasprintf("%.*s", (int)strcspn(start + 1, "\n"), start + 1) : NULL;

	for (char *rest = value, *word; (word = strsep(&rest, "=\"' "));)
		for (size_t i = 0; i < ARRAY_SIZE(distributions); i++)
			if (streq(word, distributions[i].id))
				return &distributions[i];
	return NULL;
}

const char *package_name(const char *root, enum package package)
{
	AUTO_FREE char *path = xasprintf("%s/etc/os-release", root);
	AUTO_TEXT struct text text = {};

	text_add_char(&text, '\n');
	file_read(path, &text, IGNORE_ERROR);

	const struct distribution *found = find_in_field(text_string(&text), "\nID=") ?:
						   find_in_field(text_string(&text), "\nID_LIKE=");

	return (found ?: distributions)->names[package];
}

void package_advise_kernel(const char *root, const char *release, struct error *error)
{
	const char *name = package_name(root, PACKAGE_KERNEL_DEBUG);
	const char *star = name ? strchrnul(name, '*') : NULL;

	if (name)
		error_append(error, "\ninstall the package %.*s%s%s", (int)(star - name), name,
			     *star ? release : "", star + !!*star);
	else
		error_append(error,
			     "\nthis distribution has no package of it: set DEBUGINFOD_URLS, or "
			     "build the kernel with CONFIG_DEBUG_INFO=y");
}
