/* spile has the unwind tables and the symbols, so it runs these routines while the thread waits. */
#include "agent/agent.h"
#include "runtime/string.h"

#define REQUESTED(name, prepare)                                                                   \
	AGENT_ROUTINE(name, u64 a, u64 b, u64 c, u64 d, u64 e);                                    \
	AGENT_ROUTINE(name, u64 a, u64 b, u64 c, u64 d, u64 e)                                     \
	{                                                                                          \
		prepare;                                                                           \
		return REQUEST(hit, RT_##name, a, b, c, d, e);                                     \
	}

/* A result must be a string even if no answer comes. */
static void clear_string(ref place)
{
	struct string *string = heap_at(place);

	begin_string(string, 0);
	string->text[0] = '\0';
}

AGENT_ROUTINE(stack_user_address)
{
	return hit->registers[AGENT_PC_WORD];
}

REQUESTED(stack_user, )
REQUESTED(stack_user_from, )
REQUESTED(stack_none, )
REQUESTED(stack_of, )
REQUESTED(stack_parse, )
REQUESTED(stack_count, )
REQUESTED(stack_address, )
REQUESTED(stack_is_in_file, )
REQUESTED(stack_token, clear_string(b))
REQUESTED(stack_format, clear_string(b))
