/* For a build without libipt. */
#include "path/hardware/pt.h"

bool pt_is_available(struct error *error)
{
	return fail(error, "this spile cannot decode Intel PT: it was built without libipt");
}

void pt_decode(UNUSED struct pt_stream *stream, UNUSED struct replay *replay,
	       UNUSED const u8 *bytes, UNUSED size_t size,
	       UNUSED void (*report)(void *context, double done))
{
	BUG("there is no libipt");
}

void pt_stream_reset(UNUSED struct pt_stream *stream)
{
}
