/*
 * A file that the user has asked spile to write. Every such file goes through here.
 *
 * The result is written to a new file, which takes the name only when it is published. An earlier
 * file of that name is kept aside until the result is known to be whole, and comes back if it is
 * not. Devices, pipes and open descriptors such as /dev/stdout are simply written.
 */
#pragma once

#include "sys/trust.h"

enum destination_flag {
	DESTINATION_SECRET = 1, /* private even if the file that it replaces was not */
	DESTINATION_NEW = 2,	/* fail with EEXIST rather than replace anything */
};

/* A zeroed one is closed. */
struct destination {
	char *path;
	int fd;		/* to write to */
	bool is_stream; /* a pipe, device or descriptor: it cannot be rotated or restored */

	struct trusted_path place;
	unsigned flags;
	bool is_in_place; /* the file that was there cannot be replaced, or is empty */
	bool is_published;
	char *draft;   /* the new file's name for now, where it needs one */
	char *earlier; /* the name under which the earlier file is kept */
};

/*
 * Refuses spile's own inputs (base/inputs.h), and a file that another user may have put there. It
 * changes no existing file, so call it early.
 */
bool destination_open(struct destination *destination, const char *path, unsigned flags,
		      struct error *error);

/*
 * Call one of these before the first write to .fd. The first is for a result that is of use only
 * when whole. The second lets readers see the file from now on, as it grows.
 */
bool destination_prepare(struct destination *destination, struct error *error);
bool destination_publish(struct destination *destination, struct error *error);

/* Ends a complete result: publishes it if necessary, removes the earlier file, and closes. */
bool destination_finish(struct destination *destination, struct error *error);

/*
 * Closes it, unless it is closed, and puts the earlier file back. What had been published is then
 * kept beside that, with a warning that names it.
 */
void destination_abandon(struct destination *destination);

/* Removes a file that was finished earlier. */
void destination_remove(const char *path);

/* Makes a private folder, unless it is there. */
bool destination_make_folder(const char *path, struct error *error);
