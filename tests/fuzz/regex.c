/* A pattern, a newline and a subject. The machine stays in its work space. */
#include "syntax/regex.h"

#include "fuzz.h"
#include "runtime/platform.h"

enum {
	STRING_SIZE = 64,
	SUBJECT = HEAP_ZEROS,
	RESULT = SUBJECT + STRING_PLACE(STRING_SIZE),
	STATE = RESULT + STRING_PLACE(STRING_SIZE),
	PROGRAM = STATE + REGEX_STATE_SIZE(STRING_SIZE),
};

static void match(const struct text *program, size_t work_size, const char *subject)
{
	ref work = ROUND_UP(PROGRAM + program->length, 8);
	AUTO_FREE char *heap = xcalloc(work + work_size, 1);
	struct string *string = (struct string *)(heap + SUBJECT);
	const struct string *result = (struct string *)(heap + RESULT);

	USE_RUNTIME(&(struct runtime){ .heap = heap });
	memcpy(heap + PROGRAM, program->bytes, program->length);
	memset(heap + work, 0xa5, work_size);
	string->length = strnlen(subject, STRING_SIZE - 1);
	memcpy(string->text, subject, string->length);
	if (rt_regex_match(PROGRAM, SUBJECT, work, STATE) !=
	    rt_regex_match(PROGRAM, SUBJECT, work, 0))
		BUG("keeping groups changed the answer");
	for (u64 group = 0; group < rt_regex_group_count(STATE); group++) {
		rt_regex_group(RESULT, STATE, group);
		if (result->length != strlen(result->text) || !strstr(subject, result->text))
			BUG("group %" PRIu64 " is no part of the subject", group);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *pattern = strndup((const char *)data, size);
	char *subject = strchrnul(pattern, '\n');
	AUTO_TEXT struct text program = {};
	struct error error;
	size_t work_size;

	if (*subject)
		*subject++ = '\0';
	if (regex_compile(pattern, STRING_SIZE, &program, &work_size, &error))
		match(&program, work_size, subject);
	return 0;
}
