#include "cmd/script/background.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"

static int to_parent = -1;

bool background_enter(void)
{
	int ends[2], status = 0, child = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (child < 0) {
		report_error("cannot go into the background: %s", strerror(errno));
		return false;
	}
	close(ends[!!child]);
	to_parent = ends[1];
	if (!child)
		return setsid() > 0;
	if (read(ends[0], &(char){ 0 }, 1) == 1)
		printf("%d\n", child);
	else
		waitpid(child, &status, 0);
	exit(status != 0);
}

/* Standard error stays, so that errors and losses are still told. */
void background_announce(void)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	file_write_all(to_parent, "", 1);
	close_descriptor(&to_parent);
}
