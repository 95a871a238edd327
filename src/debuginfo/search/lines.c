/* Answers a query for lines. */
#include "base/diag.h"
#include "debuginfo/code/statements.h"
#include "debuginfo/search/search.h"

enum {
	LINES_OFFERED = 6
};

/* The lines that have code, in the terms of the query: absolute or relative. */
struct lines VEC_OF(int);

struct line_search {
	struct code_search *search;
	struct code_query query; /* with its lines moved to the nearest */
	struct lines available;
	bool takes_fragments;  /* instructions of a line on which no statement begins */
	const char *last_file; /* rows come in runs from one file */
	bool last_file_matches;
};

static bool wants_file(struct line_search *self, const char *file)
{
	if (file != self->last_file) {
		self->last_file = file;
		self->last_file_matches = file && source_file_matches(self->query.file, file);
	}
	return self->last_file_matches;
}

/* Adds every row of @body that is in the query's function and file. */
static void collect(struct line_search *self, struct body *body, struct statements *statements)
{
	body_find_rows(body);
	for (size_t i = 0; i < body->rows.count; i++) {
		const struct row *row = body->rows.items[i];
		bool is_usable =
			row->is_statement || self->takes_fragments || !body_marks_statements(body);
		const struct code_scope *owner =
			is_usable && wants_file(self, row->file) ? statement_owner(body, i) : NULL;

		if (!owner || !code_search_names(self->search, owner) ||
		    (self->query.is_relative && row->file != owner->file))
			continue;
		/* Such a row is included text, or the remains of an inlined function. */
		if (row->file != owner->file && is_glob(self->query.file))
			continue;
		/* A tail repeats the opening of its function. */
		if (!owner->is_tail ||
		    (row->line != owner->line && (row->address != owner->entry || row->view)))
			vec_push(statements, (struct statement){ row, owner });
	}
}

static int compare_lines(const void *a, const void *b)
{
	return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static void find_available(struct line_search *self)
{
	AUTO_VEC struct statements statements = {};
	struct lines *lines = &self->available;
	size_t kept = 0;

	vec_for_each(body, &self->search->bodies)
		collect(self, *body, &statements);
	vec_for_each(statement, &statements)
		vec_push(lines, statement->row->line -
					(self->query.is_relative ? statement->function->line : 0));
	vec_sort(lines, compare_lines);
	vec_for_each(line, lines) {
		if (!kept || *line != lines->items[kept - 1])
			lines->items[kept++] = *line;
	}
	lines->count = kept;
}

/* The index of the nearest. Of two as near, it is the later, which is where control goes next. */
static size_t find_nearest(const struct lines *lines, int wanted)
{
	size_t best = 0;

	for (size_t i = 1; i < lines->count; i++) {
		if (labs((long)lines->items[i] - wanted) <= labs((long)lines->items[best] - wanted))
			best = i;
	}
	return best;
}

static void move_to_nearest(struct line_search *self, struct arena *arena)
{
	const struct lines *lines = &self->available;

	find_available(self);
	if (!lines->count)
		return;
	self->query.lines = (typeof(self->query.lines)){};
	vec_for_each(range, &self->search->query->lines)
		vec_push_in(arena, &self->query.lines,
			    (struct line_range){ lines->items[find_nearest(lines, range->first)],
						 lines->items[find_nearest(lines, range->last)] });
}

static struct code_site *make_site(struct body *body, const struct statement *statement)
{
	const struct row *row = statement->row;
	bool is_first =
		row->address == body->function->entry && statement->function == body->function;
	struct code_site *site = is_first && (!body_marks_statements(body) || !row->view) ?
					 code_site_entering(body) :
					 code_site_inside(body, statement->function, row->address,
							  statement_view(body, row));

	site->file = row->file;
	site->line = row->line;
	return site;
}

static void add_lines(struct line_search *self, struct body *body)
{
	const struct code_scope *function = body->function;
	AUTO_VEC struct statements statements = {};
	bool has_declaration = false;

	collect(self, body, &statements);
	vec_retain(statement, &statements,
		   code_query_overlaps(&self->query, statement->function->line,
				       statement->row->line, statement->row->line));
	statements_choose(body, &statements);
	vec_for_each(statement, &statements) {
		has_declaration |=
			statement->function == function && statement->row->line == function->line;
		vec_push(&self->search->found, make_site(body, statement));
	}

	/* A declaration's line has no code. Asked for alone, it means the function's entry. */
	const struct line_range *asked = self->query.lines.items;

	if (!has_declaration && !function->is_tail && asked->first == asked->last &&
	    wants_file(self, function->file) && code_search_names(self->search, function) &&
	    code_query_overlaps(&self->query, function->line, function->line, function->line))
		vec_push(&self->search->found, code_site_entering(body));
}

static void explain(struct line_search *self, struct error *error)
{
	const struct lines *lines = &self->available;
	const char *mark = self->query.is_relative ? "+" : "";
	AUTO_TEXT struct text offered = {};

	if (!lines->count)
		find_available(self);
	self->search->functions_matched = lines->count;
	vec_for_each(body, &self->search->bodies) {
		vec_for_each(scope, &(*body)->scopes) {
			if (*scope == (*scope)->function && code_search_names(self->search, *scope))
				self->search->example = *scope;
		}
	}
	size_t nearest = find_nearest(lines, self->query.lines.items[0].first);
	size_t first = nearest - MIN(nearest, LINES_OFFERED / 2);

	for (size_t i = first; i < MIN(lines->count, first + LINES_OFFERED); i++)
		text_printf(&offered, "%s%s%d", i > first ? ", " : "", mark, lines->items[i]);
	error_set(error, 0, "%s@%s has no code at line %s%d (lines near it that have: %s)",
		  self->query.function, self->query.file, mark, self->query.lines.items[0].first,
		  text_string(&offered));
}

/*
 * A line keeps instructions but no marker if it continues a statement, or if the optimiser has
 * moved all that it does, perhaps to before the test that leads to it.
 */
static void add_fragments(struct line_search *self)
{
	const struct line_range *asked = self->query.lines.items;

	if (self->query.lines.count != 1 || asked->first != asked->last)
		return;
	self->takes_fragments = true;
	vec_for_each(body, &self->search->bodies)
		add_lines(self, *body);
	self->takes_fragments = false;
	if (self->search->found.count)
		report_warning_to(
			self->query.diagnostics,
			"no statement begins at %s:%d, so the probe is on an instruction that "
			"may also run when that line does not",
			self->search->found.items[0]->file, self->search->found.items[0]->line);
}

bool code_search_lines(struct code_search *search, struct error *error)
{
	struct line_search self = { .search = search, .query = *search->query };
	CLEANUP(arena_free) struct arena arena = {};

	self.query.file = self.query.file ?: "*";
	if (self.query.is_nearest)
		move_to_nearest(&self, &arena);
	vec_for_each(body, &search->bodies)
		add_lines(&self, *body);
	if (!search->found.count)
		add_fragments(&self);
	if (!search->found.count)
		explain(&self, error);
	vec_free(&self.available);
	return search->found.count > 0;
}
