/* For a build without libipt. */
#include "path/hardware/pt.h"

bool pt_is_available(struct error *error)
{
	return fail(error, "this spile cannot decode Intel PT: it was built without libipt");
}

void pt_decode(UNUSED struct pt_stream *stream, UNUSED struct replay *replay,
	       UNUSED const u8 *bytes, UNUSED size_t size, UNUSED struct pt_progress progress)
{
	BUG("there is no libipt");
}

void pt_stream_reset(UNUSED struct pt_stream *stream)
{
}

struct pt_turns *pt_turns_open(UNUSED struct pt_stream *stream, UNUSED const u8 *bytes,
			       UNUSED size_t size)
{
	return NULL;
}

void pt_turns_close(UNUSED struct pt_turns *turns)
{
}

bool pt_turns_next(UNUSED struct pt_turns *turns, u64 *time)
{
	*time = 0;
	return false;
}

u64 pt_turns_run(UNUSED struct pt_turns *turns, UNUSED struct replay *replay)
{
	return 0;
}
