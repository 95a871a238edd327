#include "cmd/profile/result.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"

const char *const profile_format_names[] = { "html", "folded", "pprof", NULL };

static const struct {
	const char *suffix;
	enum profile_format format;
} suffixes[] = {
	{ ".html", PROFILE_HTML },	  { ".htm", PROFILE_HTML },   { ".folded", PROFILE_FOLDED },
	{ ".collapsed", PROFILE_FOLDED }, { ".txt", PROFILE_FOLDED }, { ".pprof", PROFILE_PPROF },
	{ ".pb.gz", PROFILE_PPROF },	  { ".pb", PROFILE_PPROF },   { ".prof", PROFILE_PPROF },
	{ ".pprof.gz", PROFILE_PPROF },
};

bool result_choose_format(struct profile_result *result)
{
	const char *path = result->path, *suffix = strrchr(basename(path), '.');
	struct stat status;

	if (result->format != PROFILE_BY_SUFFIX)
		return true;
	result->format = PROFILE_HTML;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t length = strlen(suffixes[i].suffix);

		if (strlen(path) >= length &&
		    !strcasecmp(path + strlen(path) - length, suffixes[i].suffix)) {
			result->format = suffixes[i].format;
			return true;
		}
	}
	if (suffix)
		report_error("no format has the suffix %s: use .html, .folded or .pb.gz, or give "
			     "--format",
			     suffix);
	else if (!streq(path, "-") && (stat(path, &status) || S_ISREG(status.st_mode)))
		report_hint_to(&process_diagnostics,
			       "%s has no suffix, so it will be HTML; --format names another",
			       path);
	return !suffix;
}

static bool save(struct destination *file, const struct text *text, struct error *error)
{
	if (!file->path)
		return file_write_all(STDOUT_FILENO, text->bytes, text->length) ||
		       fail_errno(error, "cannot write standard output");
	if (!destination_prepare(file, error))
		return false;
	if (!file_write_all(file->fd, text->bytes, text->length))
		return fail_errno(error, "cannot write %s", file->path);
	return destination_finish(file, error);
}

bool result_save(struct profile_result *result, struct profile *profile)
{
	static void (*const writers[])(struct profile * profile, struct text * text) = {
		[PROFILE_HTML] = profile_write_html,
		[PROFILE_FOLDED] = profile_write_folded,
		[PROFILE_PPROF] = profile_write_pprof,
	};
	AUTO_TEXT struct text text = {};
	struct error error;

	writers[result->format](profile, &text);
	if (save(&result->file, &text, &error))
		return true;
	report_error("%s", error.text);
	return false;
}
