/* spile profile --diff */
#include "base/diag.h"
#include "cmd/profile/result.h"

static bool read_both(struct profile *profile, const char *before, const char *after,
		      struct error *error)
{
	struct profile_reading first = { profile, profile_add_before, UNIT_UNKNOWN };
	struct profile_reading second = { profile, profile_add, UNIT_UNKNOWN };

	if (!profile_read(&first, before, error) || !profile_read(&second, after, error))
		return false;
	if (first.unit && second.unit && first.unit != second.unit)
		return fail(error, "only one of %s and %s is of time off the CPU", before, after);
	profile->heading = (struct profile_heading){
		.title = arena_printf(&profile->arena, "From %s to %s", before, after),
		.is_off_cpu = first.unit == UNIT_WAITING || second.unit == UNIT_WAITING,
		.is_comparison = true,
	};
	return true;
}

bool result_compare(struct profile_result *result, const char *before, const char *after)
{
	CLEANUP(profile_free) struct profile profile = {};
	struct error error;

	if (result->format == PROFILE_PPROF)
		error_set(&error, 0,
			  "a comparison is html or folded; pprof has -diff_base for that");
	else if (read_both(&profile, before, after, &error) &&
		 (streq(result->path, "-") ||
		  destination_open(&result->file, result->path, 0, &error)))
		return result_save(result, &profile);
	report_error("%s", error.text);
	return false;
}
