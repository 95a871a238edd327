/* Any printf format is refused, or cut into pieces that are each text or a known conversion. */
#include "syntax/format.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *string = strndup((const char *)data, size);
	CLEANUP(arena_free) struct arena arena = {};
	struct format format = {};
	struct error error;

	if (!format_parse(&arena, string, &format, &error))
		return 0;
	vec_for_each(piece, &format.pieces) {
		if (piece->conversion ? !strchr("duoxXpcsmMb", piece->conversion) : !piece->text[0])
			BUG("a piece is neither text nor a conversion");
		if (piece->width < FORMAT_FROM_ARGUMENT || piece->precision < FORMAT_FROM_ARGUMENT)
			BUG("a field overflowed");
	}
	return 0;
}
