/* What a distribution calls the packages that spile's advice names. */
#pragma once

#include "base/error.h"

enum package {
	PACKAGE_KERNEL_DEBUG,
	PACKAGE_LIBC_DEBUG,
	PACKAGE_DEBUG_SUFFIX, /* added to a program's own package */
	PACKAGE_DEBUGINFOD_FIND,
	PACKAGE_MICROHTTPD,
	PACKAGE_SSH,
	PACKAGE_ZYDIS_HEADERS,
	PACKAGE_COUNT
};

/*
 * The name in the distribution at @root, which is "" for the running one; or NULL if that has none.
 * An unknown one gets Debian's. A * in it stands for the kernel's release.
 */
const char *package_name(const char *root, enum package package);

/* Adds a line that says how to get the debug info of that kernel. */
void package_advise_kernel(const char *root, const char *release, struct error *error);
