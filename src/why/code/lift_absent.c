/* A build that cannot decode x86-64 never has an instruction to lift. */
#include "why/code/lift.h"

void lift_instruction(const u8 *code UNUSED, const struct instruction *instruction UNUSED,
		      struct lifting *lifting UNUSED)
{
	BUG("this build cannot decode x86-64");
}
