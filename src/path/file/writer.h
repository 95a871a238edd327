/*
 * Writes a recording. Define objects, regions and edges as they are met, and add events to the
 * stream of each thread. A failed write is remembered and later ones are dropped, so only
 * path_writer_failed() and path_writer_finish() need checking.
 */
#pragma once

#include "base/error.h"
#include "path/file/event.h"

struct path_writer;
struct path_stream;

/*
 * @fd stays the caller's, and @name is for messages. With @keep above 0, only about that many bytes
 * of the newest events are kept, in memory, and nothing is written before path_writer_finish().
 */
struct path_writer *path_writer_create(int fd, const char *name, int machine, u64 keep);

/* Closes any open streams, marks the file as whole, and frees the writer. */
bool path_writer_finish(struct path_writer *writer, struct error *error);
bool path_writer_failed(const struct path_writer *writer);

/*
 * For a writer that keeps only the newest events. The first has it keep what is younger than @age
 * too. The second has it finish into @fd, with as much as it is to keep of what began by @time.
 */
void path_writer_keep_young(struct path_writer *writer, u64 age);
void path_writer_cut(struct path_writer *writer, int fd, u64 time);

/* After that, whether it has anything from then. */
bool path_writer_has_reached(const struct path_writer *writer);

/* Fails the writer. The file is untouched if no event has been added and nothing flushed. */
void path_writer_abandon(struct path_writer *writer, const struct error *why);

/* Call it now and then, so that the file is not far behind if the recorder should die. */
void path_writer_flush(struct path_writer *writer);

/* The events so far, and the bytes that they took. */
u64 path_writer_event_count(const struct path_writer *writer);
u64 path_writer_size(const struct path_writer *writer);

/* Those that return a number define something new, except that an edge is defined only once. */
u32 path_define_object(struct path_writer *writer, const struct path_object *object);
void path_define_check(struct path_writer *writer, u32 object, const struct path_check *check);
void path_define_symbol(struct path_writer *writer, u32 object, const struct path_symbol *symbol);
u32 path_define_region(struct path_writer *writer, const struct path_region *region);
u32 path_define_edge(struct path_writer *writer, const struct path_edge *edge);

const struct path_edge *path_writer_edge(const struct path_writer *writer, u32 number);

struct path_stream *path_stream_open(struct path_writer *writer, const struct path_thread *thread,
				     u64 time);
void path_stream_close(struct path_stream *stream);

/*
 * Says that the stream's next event happens at @time, in monotonic nanoseconds. Readers spread the
 * events up to the next such call evenly. A stream's time never goes back. Give a time at least
 * every few thousand events, since a chunk can end well only at one.
 */
void path_stream_time(struct path_stream *stream, u64 time);

/*
 * The same, and says that the thread has only waited for the recorder since the last time. If
 * there has been an event since, it is no wait.
 */
void path_stream_wait(struct path_stream *stream, u64 time);

void path_stream_edges(struct path_stream *stream, const u32 *edges, size_t count);

/* Defines @edge if need be, and adds it. */
void path_stream_edge(struct path_stream *stream, const struct path_edge *edge);
void path_stream_note(struct path_stream *stream, const struct path_note *note);

/* What stands in for a stream, to choose from its events. */
struct stream_filter {
	void (*time)(void *data, u64 time, bool is_wait);
	void (*edges)(void *data, const u32 *edges, size_t count);
	void (*note)(void *data, const struct path_note *note);
	void (*close)(void *data);
};

/* A stream that writes nothing, and passes all that it is given to @filter. */
struct path_stream *path_stream_divert(struct path_writer *writer,
				       const struct stream_filter *filter, void *data);
