/*
 * Probes that fire on a request from outside: procfs files, and `prometheus`, which is served over
 * HTTP with --listen and is otherwise one more file.
 */
#include <unistd.h>

#include "provider/provider.h"
#include "sys/http.h"
#include "sys/live_files.h"

static const char metrics_path[] = "__prometheus";

static const struct site_string reply = { "value", .set = FUNCTION_REPLY_ANEW,
					  .append = FUNCTION_REPLY_MORE };
static const struct site_string request = { "value", .get = FUNCTION_REQUEST };

struct procfs_site {
	const char *path;
	unsigned mode;
};

struct listener {
	struct attachment *attachment;
	size_t index;
};

/* A file and its handlers, in the script's order. */
struct procfs_file {
	const char *path;
	unsigned mode;
	VEC(struct listener) readers, writers;
};

struct procfs {
	VEC(struct procfs_file *) files;
	struct live_files *folder;
	struct http_server *server;
};

static bool is_plain_path(const char *path)
{
	for (size_t length;; path += length + 1) {
		length = strcspn(path, "/");
		if (!length || path[0] == '.')
			return false;
		if (!path[length])
			return true;
	}
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	const struct component *file = point_find(point, "procfs"),
			       *mask = point_find(point, "umask");
	const struct component *size = point_find(point, "maxsize");
	bool is_written = point_find(point, "write");
	struct procfs_site *own = arena_new(resolver->arena, struct procfs_site);

	own->path = !file ? metrics_path : file->type == TYPE_STRING ? file->string : "command";
	own->mode = (is_written ? 0222 : 0444) & ~(mask ? mask->number : 0077);
	if (!is_plain_path(own->path))
		return fail(error, "no part of a procfs path may be empty or begin with a dot");
	if (mask && (mask->number < 0 || mask->number > 0777))
		return fail(error, "a umask is from 0 to 0777");
	if (size && size->number <= 0)
		return fail(error, "maxsize must be positive");

	struct site *site =
		site_add(resolver, sites, &procfs_provider, point_name(resolver, point));

	site->trigger = TRIGGER_FIRED;
	site->string = is_written ? &request : &reply;
	site->gives_metrics = !is_written && streq(own->path, metrics_path);
	site->data = own;
	return true;
}

/* A partial reply would look complete, so it fails unless every handler finishes. */
static bool ask(void *data, struct text *contents)
{
	const struct procfs_file *file = data;

	vec_for_each(reader, &file->readers) {
		const char *answer =
			reader->attachment->fire(reader->attachment, reader->index, "");

		if (!answer) {
			text_truncate(contents, 0);
			text_add_string(contents, "The script's handler did not finish.\n");
			return false;
		}
		text_add_string(contents, answer);
	}
	return true;
}

static void read_file(void *data, struct text *contents)
{
	if (!ask(data, contents))
		text_truncate(contents, 0);
}

static void write_file(void *data, const char *line)
{
	const struct procfs_file *file = data;

	vec_for_each(writer, &file->writers)
		writer->attachment->fire(writer->attachment, writer->index, line);
}

static void destroy(void *state)
{
	struct procfs *procfs = state;

	if (procfs->server)
		http_stop(procfs->server);
	if (procfs->folder)
		live_files_close(procfs->folder);
}

static struct procfs *procfs_of(struct resolver *resolver)
{
	return resolver_state(resolver, "procfs", sizeof(struct procfs), destroy);
}

static struct procfs_file *find_file(struct resolver *resolver, const char *path)
{
	struct procfs *procfs = procfs_of(resolver);

	vec_for_each(file, &procfs->files) {
		if (streq((*file)->path, path))
			return *file;
	}
	struct procfs_file *file = arena_new(resolver->arena, struct procfs_file);

	file->path = path;
	vec_push_in(resolver->arena, &procfs->files, file);
	return file;
}

static bool attach(struct attachment *attachment, struct error *error UNUSED)
{
	struct resolver *resolver = attachment->resolver;

	for (size_t i = 0; i < attachment->count; i++) {
		const struct procfs_site *own = attachment->sites[i]->data;
		struct procfs_file *file = find_file(resolver, own->path);

		file->mode |= own->mode;
		vec_push_in(resolver->arena,
			    attachment->sites[i]->string == &reply ? &file->readers :
								     &file->writers,
			    (struct listener){ attachment, i });
	}
	return true;
}

static bool serve_metrics(struct resolver *resolver, struct loop *loop, struct procfs_file *file,
			  struct error *error)
{
	const struct http_page page = { "/metrics", "text/plain; version=0.0.4; charset=utf-8", ask,
					file };
	struct http_server *server = http_serve(resolver->listen, &page, loop, error);

	/* Nobody could guess a port that the kernel chose. */
	if (server)
		diag_verbose(!streq(resolver->listen, "0") && !ends_with(resolver->listen, ":0"),
			     "Serving %s", http_url(server));
	procfs_of(resolver)->server = server;
	return server != NULL;
}

static bool add_file(struct resolver *resolver, struct loop *loop, struct procfs_file *file,
		     struct error *error)
{
	struct procfs *procfs = procfs_of(resolver);
	const char *own = geteuid() ? secure_getenv("XDG_RUNTIME_DIR") : NULL;
	const char *top = secure_getenv("SPILE_RUN_DIR") ?:
				  arena_printf(resolver->arena, "%s/spile", own ?: "/run");
	const char *folder = arena_printf(resolver->arena, "%s/%s", top, resolver->name);

	if (!procfs->folder && !(procfs->folder = live_files_open(folder, loop, error)))
		return false;
	diag_verbose(1, "Serving %s/%s", folder, file->path);
	return live_files_add(procfs->folder,
			      &(struct live_file){ file->path, file->mode,
						   file->readers.count ? read_file : NULL,
						   file->writers.count ? write_file : NULL, file },
			      error);
}

static bool open_files(struct resolver *resolver, struct loop *loop, struct error *error)
{
	vec_for_each(file, &procfs_of(resolver)->files) {
		bool is_served = resolver->listen && streq((*file)->path, metrics_path);

		if (!(is_served ? serve_metrics : add_file)(resolver, loop, *file, error))
			return false;
	}
	return true;
}

const struct provider procfs_provider = {
	.forms =
		(const char *const[]){
			"procfs{,(s)}{,.umask(n)}.read{,.maxsize(n)}",
			"procfs{,(s)}{,.umask(n)}.write",
			"prometheus",
			NULL,
		},
	.mechanism = "procfs",
	.resolve = resolve,
	.attach = attach,
	.finish_attaching = open_files,
};
