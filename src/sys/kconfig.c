#include "sys/kconfig.h"

#include <zlib.h>

#include "base/text.h"

/* zlib passes through a file that is not compressed. */
static const char *read_file(struct arena *arena, const char *path)
{
	gzFile file = gzopen(path, "rbe");
	AUTO_TEXT struct text text = {};
	char bytes[16384];

	if (!file)
		return NULL;
	for (int count; (count = gzread(file, bytes, sizeof(bytes))) > 0;)
		text_add(&text, bytes, count);
	gzclose(file);
	return text.length ? arena_strdup(arena, text.bytes) : NULL;
}

const char *kconfig_read(struct arena *arena, const char *sysroot, const char *release,
			 bool is_running)
{
	const char *root = sysroot ?: "", *config = NULL;
	const char *paths[] = {
		arena_printf(arena, strchr(release, '/') ? "%s%s/.config" : "%s/boot/config-%s",
			     root, release),
		is_running ? "/proc/config.gz" : "",
		arena_printf(arena, "%s/lib/modules/%s/config", root, release),
		arena_printf(arena, "%s/lib/modules/%s/build/.config", root, release),
	};

	for (size_t i = 0; !config && i < ARRAY_SIZE(paths); i++)
		config = read_file(arena, paths[i]);
	return config;
}

const char *kconfig_value(struct arena *arena, const char *config, const char *name)
{
	const char *key = arena_printf(arena, "\n%s=", name);
	const char *value = strstr(config, key);

	if (starts_with(config, key + 1))
		value = config + strlen(key + 1);
	else if (value)
		value += strlen(key);
	else
		return "";

	size_t length = strcspn(value, "\n");

	return *value == '"' && length > 1 ? arena_strndup(arena, value + 1, length - 2) :
					     arena_strndup(arena, value, length);
}
