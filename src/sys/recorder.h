/*
 * What a session and `spile path record` know of each other. A recorded process runs a translated
 * copy of its code, which lacks any uprobe that came later. So a session asks the recorder to read
 * the code again. The request is a signal, which the recorder leaves pending until it has done so:
 * it may be another user's, and unable to send one back.
 */
#pragma once

#include "base/base.h"

#define RECORDER_NAME "path-recorder"
#define RECORDER_WAKE SIGUSR2 /* only has it look around */
#define RECORDER_CACHE_NAME "spile"
#define RECORDER_CACHE_PATH "/memfd:" RECORDER_CACHE_NAME " (deleted)"

/* For a session. Returns once the recorder of process @pid has complied; false if it does not. */
bool recorder_ask_to_reread(int pid);

/* For the recorder: takes requests from now on; and calls @reread if there is one. */
void recorder_take_requests(void);
void recorder_serve_request(void (*reread)(void *data), void *data);
