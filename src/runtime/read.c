/* BPF's helpers that read memory, for the builds that have runtime_read() in their place. */
#include "runtime/platform.h"

/* No read of a string crosses such a boundary, since the next page may be missing. */
enum {
	SMALLEST_PAGE = 4096
};

static long read_string(enum address_space space, char *to, u32 size, u64 address)
{
	u32 length = 0;

	while (length + 1 < size) {
		u32 part = SMALLEST_PAGE - (address + length) % SMALLEST_PAGE;

		if (part > size - 1 - length)
			part = size - 1 - length;
		if (!runtime_read(space, to + length, address + length, part))
			return -1;

		u32 text = strnlen(to + length, part);

		length += text;
		if (text < part)
			break;
	}
	to[length] = '\0';
	return length + 1;
}

long bpf_probe_read_user(void *to, u32 size, const void *from)
{
	return runtime_read(SPACE_USER, to, (u64)from, size) ? 0 : -1;
}

long bpf_probe_read_kernel(void *to, u32 size, const void *from)
{
	return runtime_read(SPACE_KERNEL, to, (u64)from, size) ? 0 : -1;
}

long bpf_probe_read_user_str(void *to, u32 size, const void *from)
{
	return read_string(SPACE_USER, to, size, (u64)from);
}

long bpf_probe_read_kernel_str(void *to, u32 size, const void *from)
{
	return read_string(SPACE_KERNEL, to, size, (u64)from);
}
