#include "path/kernel/kcore.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	SEGMENT_LIMIT = 1 << 14
};

static bool read_segments(struct kcore *core, struct error *error)
{
	Elf64_Ehdr header;
	ssize_t size;

	if (pread(core->fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > SEGMENT_LIMIT)
		return fail(error, "/proc/kcore is not an ELF core file");
	size = header.e_phnum * sizeof(Elf64_Phdr);
	core->segments = xmalloc(size);
	core->segment_count = header.e_phnum;
	return pread(core->fd, core->segments, size, header.e_phoff) == size ||
	       fail_errno(error, "cannot read /proc/kcore");
}

bool kcore_open(struct kcore *core, struct error *error)
{
	if (core->segments)
		return true;
	core->fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	if (core->fd < 0)
		return fail_errno(error, "cannot read the kernel's code from /proc/kcore");
	if (read_segments(core, error))
		return true;
	close(core->fd);
	free(core->segments);
	*core = (struct kcore){};
	return false;
}

bool kcore_read(struct kcore *core, u64 address, void *bytes, size_t size, struct error *error)
{
	if (!kcore_open(core, error))
		return false;
	for (size_t i = 0; i < core->segment_count; i++) {
		const Elf64_Phdr *segment = &core->segments[i];
		u64 within = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz &&
		    pread(core->fd, bytes, size, segment->p_offset + within) == (ssize_t)size)
			return true;
	}
	return fail(error, "/proc/kcore does not hold the code at %#" PRIx64, address);
}

void kcore_close(struct kcore *core)
{
	if (core->segments)
		close(core->fd);
	free(core->segments);
	*core = (struct kcore){};
}
