/* Prints coverage, as a table or as an LCOV tracefile. */
#include <stdio.h>

#include "base/diag.h"
#include "path/view/sheet.h"

struct ratio {
	u64 hit, found;
};

struct summary {
	struct ratio functions, lines, branches;
};

static void count(struct ratio *ratio, u64 times)
{
	ratio->hit += times != 0;
	ratio->found++;
}

/* Each conditional branch has two ways to go. */
static void summarize(struct summary *summary, const struct sheet_page *page)
{
	vec_for_each(function, &page->functions)
		count(&summary->functions, function->count);
	vec_for_each(line, &page->lines)
		count(&summary->lines, (*line)->count);
	vec_for_each(branch, &page->branches) {
		count(&summary->branches, branch->taken);
		count(&summary->branches, branch->ran - branch->taken);
	}
}

/* A system library has only a few headers here, if it has debug info at all. */
static bool has_sources(const struct sheet *sheet)
{
	vec_for_each(page, &sheet->pages)
		if ((*page)->exists && !starts_with((*page)->name, "/usr/include/") &&
		    !starts_with((*page)->name, "/usr/lib/"))
			return true;
	return false;
}

/* The percentage is rounded down, so that 100 means all. */
static void print_ratio(struct text *out, struct ratio ratio)
{
	char fraction[48];

	sprintf(fraction, "%" PRIu64 "/%" PRIu64, ratio.hit, ratio.found);
	if (ratio.found)
		text_printf(out, "%13s %3" PRIu64 "%%  ", fraction, 100 * ratio.hit / ratio.found);
	else
		text_printf(out, "%18s  ", "-");
}

static void print_row(struct path_view *view, const struct summary *summary, const char *indent,
		      const char *name)
{
	print_ratio(&view->out, summary->functions);
	print_ratio(&view->out, summary->lines);
	print_ratio(&view->out, summary->branches);
	text_printf(&view->out, "%s%s\n", indent, name);
	view_flush_if_full(view);
}

static void print_object(struct path_view *view, struct tally_object *object)
{
	enum coverage_rows rows = view->options->rows;
	struct sheet sheet = { .by_function = rows == COVERAGE_BY_FUNCTION };
	struct summary whole = {};

	sheet_add(&sheet, object);
	sheet_sort(&sheet);
	vec_for_each(page, &sheet.pages)
		summarize(&whole, *page);
	if (sheet.pages.count || !view->options->filter.functions.count)
		print_row(view, &whole, "", object->name);

	/* The C library's thousand files are listed only when a filter asks for them. */
	if (rows == COVERAGE_BY_FILE && !object->is_kernel && !view_is_filtered(view) &&
	    !has_sources(&sheet))
		rows = COVERAGE_BY_OBJECT;
	vec_for_each(page, &sheet.pages) {
		struct summary summary = {};

		summarize(&summary, *page);
		if (rows != COVERAGE_BY_OBJECT)
			print_row(view, &summary, "  ", (*page)->name);
	}
	sheet_free(&sheet);
}

static void print_table(struct path_view *view, const struct tally *tally)
{
	text_printf(&view->out, "%18s  %18s  %18s\n", "functions", "lines", "branches");
	vec_for_each(object, &tally->objects)
		print_object(view, *object);
}

/* "-" is for a line that never ran. lcov refuses it for all the branches of one that did. */
static void print_branches(struct text *out, const struct sheet_page *page)
{
	struct sheet_line **source = page->lines.items;
	int line = 0, block = 0;

	vec_for_each(branch, &page->branches) {
		block = branch->line == line ? block + 1 : 0;
		line = branch->line;
		while (source < vec_last(&page->lines) && (*source)->number < line)
			source++;
		for (int way = 0; way < 2; way++) {
			text_printf(out, "BRDA:%d,%d,%d,", line, block, way);
			if (branch->ran || (*source)->count)
				text_printf(out, "%" PRIu64 "\n",
					    way ? branch->ran - branch->taken : branch->taken);
			else
				text_add_string(out, "-\n");
		}
	}
}

static void print_record(struct text *out, const struct sheet_page *page)
{
	struct summary sum = {};

	summarize(&sum, page);
	text_printf(out, "TN:\nSF:%s\n", page->name);
	vec_for_each(function, &page->functions)
		text_printf(out, "FN:%d,%s\n", function->line, function->name);
	vec_for_each(function, &page->functions)
		text_printf(out, "FNDA:%" PRIu64 ",%s\n", function->count, function->name);
	text_printf(out, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", sum.functions.found,
		    sum.functions.hit);
	print_branches(out, page);
	text_printf(out, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\n", sum.branches.found,
		    sum.branches.hit);
	vec_for_each(line, &page->lines)
		text_printf(out, "DA:%d,%" PRIu64 "\n", (*line)->number, (*line)->count);
	text_printf(out, "LF:%" PRIu64 "\nLH:%" PRIu64 "\nend_of_record\n", sum.lines.found,
		    sum.lines.hit);
}

static bool object_has_sources(struct tally_object *object)
{
	CLEANUP(sheet_free) struct sheet sheet = {};

	sheet_add(&sheet, object);
	return has_sources(&sheet);
}

/* genhtml stops at a source file that it cannot read, so those are kept only when asked for. */
static void print_lcov(struct path_view *view, const struct tally *tally)
{
	bool keeps_all = view_is_filtered(view);
	AUTO_TEXT struct text left_out = {};
	struct sheet sheet = {};

	vec_for_each(object, &tally->objects)
		if ((*object)->is_kernel)
			sheet_add(&sheet, *object);
	vec_for_each(page, &sheet.pages)
		(*page)->exists = true;
	vec_for_each(object, &tally->objects) {
		if ((*object)->is_kernel)
			continue;
		if (keeps_all || object_has_sources(*object))
			sheet_add(&sheet, *object);
		else
			text_printf(&left_out, ", %s", (*object)->name);
	}
	sheet_sort(&sheet);
	vec_for_each(page, &sheet.pages) {
		if (!(*page)->is_source || !(*page)->lines.count)
			continue;
		if ((*page)->exists || keeps_all)
			print_record(&view->out, *page);
		else
			text_printf(&left_out, ", %s", basename((*page)->name));
		view_flush_if_full(view);
	}
	if (left_out.length)
		report_warning("left out, having no source on this machine: %.500s\n"
			       "--object keeps all the lines of the objects that it names.",
			       left_out.bytes + strlen(", "));
	sheet_free(&sheet);
}

int view_coverage(const struct view_options *options)
{
	struct tally tally = {};
	struct path_view view;
	bool opened = view_start(&view, options, true);

	for (size_t i = 0; opened && i < options->files.count; i++) {
		opened = view_open(&view, options->files.items[i]);
		if (opened)
			tally_add(&tally, &view);
		view_close(&view);
	}
	if (opened) {
		(options->lcov ? print_lcov : print_table)(&view, &tally);
		view_flush(&view);
	}
	if (opened && tally.gaps)
		report_warning("the path has %" PRIu64 " gaps, and what ran in them is not counted",
			       tally.gaps);
	tally_free(&tally);
	return view_finish(&view);
}
