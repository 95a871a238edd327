/*
 * Watches for the ways in which a probe on a program or library stops meaning what the user meant:
 * its file is replaced or rewritten, or a process runs some other copy of the code. Each is a loss.
 */
#pragma once

struct session;

/* Call it once the probes are armed. */
void probed_files_watch(struct session *session);

/* Tells of the files that have been replaced since it last did. */
void probed_files_review(struct session *session);
