/* A kernel's build configuration. */
#pragma once

#include "base/arena.h"

/* Its text, or NULL. @sysroot may be NULL. A @release with a slash is a build tree. */
const char *kconfig_read(struct arena *arena, const char *sysroot, const char *release,
			 bool is_running);

/* An option's value with no quotes, or "" when it is not set. */
const char *kconfig_value(struct arena *arena, const char *config, const char *name);
