#include "bpf/ring.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bpf/backend.h"

bool ring_open(struct ring *ring, u64 size, struct error *error)
{
	size_t page = getpagesize();
	int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "spile_output", 0, 0, size, NULL);

	if (fd < 0)
		return bpf_refused("make the output buffer", error);

	void *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *produced = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, (off_t)page);

	if (consumed == MAP_FAILED || produced == MAP_FAILED) {
		error_set(error, errno, "cannot map the output buffer");
		close(fd);
		return false;
	}
	*ring = (struct ring){ fd, size, consumed, produced, (char *)produced + page };
	return true;
}

void ring_close(struct ring *ring)
{
	if (!ring->size)
		return;
	munmap(ring->consumed, getpagesize());
	munmap((void *)ring->produced, getpagesize() + 2 * ring->size);
	close(ring->fd);
	*ring = (struct ring){};
}

void ring_read(struct ring *ring, ring_taker *take, void *data)
{
	ring_read_to(ring, ring_end(ring), take, data);
}

void ring_read_to(struct ring *ring, u64 end, ring_taker *take, void *data)
{
	if (!ring->size)
		return;

	u64 at = *ring->consumed;

	while (at < end) {
		const char *item = ring->data + (at & (ring->size - 1));
		u32 header = __atomic_load_n((const u32 *)item, __ATOMIC_ACQUIRE);
		u32 size = header & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

		if (header & BPF_RINGBUF_BUSY_BIT)
			return;
		if (!(header & BPF_RINGBUF_DISCARD_BIT))
			take(data, item + BPF_RINGBUF_HDR_SZ, size);
		at += ROUND_UP(BPF_RINGBUF_HDR_SZ + size, 8);
		__atomic_store_n(ring->consumed, at, __ATOMIC_RELEASE);
	}
}

u64 ring_end(const struct ring *ring)
{
	return ring->size ? __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE) : 0;
}

bool ring_has_passed(const struct ring *ring, u64 end)
{
	return !ring->size || *ring->consumed >= end;
}
