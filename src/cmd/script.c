#include "base/diag.h"
#include "cmd/commands.h"

int command_script(int argc UNUSED, char **argv UNUSED)
{
	report_error("this build cannot run scripts");
	return 1;
}
