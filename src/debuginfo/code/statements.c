#include "debuginfo/code/statements.h"

#include "base/search.h"

u32 statement_view(const struct body *body, const struct row *row)
{
	return row->is_statement && body_marks_statements(body) ? row->view : VIEW_LAST;
}

static bool could_own(const struct code_scope *function, const struct row *row)
{
	return function->file == row->file && function->line <= row->line;
}

/* The innermost copy at the row's address whose source can contain the row's line. */
static const struct code_scope *owner_by_address(const struct body *body, const struct row *row)
{
	const struct code_scope *innermost = body_scope_at(body, row->address, NULL)->function;

	for (const struct code_scope *scope = innermost; scope; scope = scope->parent) {
		if (scope == scope->function && could_own(scope, row))
			return scope;
	}
	return innermost;
}

static bool is_entered_by(const struct code_scope *copy, const struct row *row)
{
	return copy->entry == row->address &&
	       (copy->entry_view == VIEW_LAST || copy->entry_view <= row->view);
}

static bool ends_at(const struct code_scope *scope, u64 address)
{
	vec_for_each(range, &scope->ranges) {
		if (range->end == address)
			return true;
	}
	return false;
}

static bool has_place_of(const struct row *row, const struct code_scope *function)
{
	return row->is_statement && row->file == function->file && row->line == function->line &&
	       row->column == function->column;
}

static bool has_empty_range_at(const struct code_scope *copy, u64 address)
{
	Dwarf_Die die = copy->die;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
		if (start == address && end == address)
			return true;
	return false;
}

/* Whether the function is entered again at the same address, so that this call has no code. */
static bool is_entered_later(const struct body *body, const struct code_scope *copy, size_t index)
{
	u64 address = body->rows.items[index]->address;

	while (++index < body->rows.count && body->rows.items[index]->address == address)
		if (has_place_of(body->rows.items[index], copy))
			return true;
	return false;
}

/* How surely row number @index belongs to @copy rather than to another copy of its function. */
static u64 affinity(const struct body *body, const struct code_scope *copy, size_t index)
{
	const struct row *row = body->rows.items[index];
	const u64 rank = (u64)1 << 60;

	if (is_entered_by(copy, row))
		return 4 * rank + (copy->entry_view == VIEW_LAST ? 0 : copy->entry_view);
	if (is_entered_later(body, copy, index) && has_empty_range_at(copy, row->address))
		return 3 * rank + rank / 2;
	if (ranges_contain(&copy->ranges, row->address) && copy->entry != row->address)
		return 3 * rank + copy->number;
	if (ends_at(copy, row->address))
		return 2 * rank;
	/* Markers keep the order of the source, so the copy that was entered last is the one. */
	return copy->entry <= row->address ? rank - (row->address - copy->entry) % rank : 0;
}

static const struct code_scope *choose_copy(const struct body *body, const struct code_scope *model,
					    size_t index)
{
	const struct code_scope *best = model;

	vec_for_each(scope, &body->scopes) {
		if (*scope == (*scope)->function && scope_same_function(*scope, model) &&
		    affinity(body, *scope, index) > affinity(body, best, index))
			best = *scope;
	}
	return best;
}

static bool is_within(const struct code_scope *scope, const struct code_scope *outer)
{
	while (scope && scope != outer)
		scope = scope->parent;
	return scope != NULL;
}

/*
 * A macro such as SYSCALL_DEFINE declares a function and its wrappers on one line. The lines that
 * follow belong to the innermost of them.
 */
static bool is_wrapped_by(const struct code_scope *inner, const struct code_scope *outer,
			  const struct row *row)
{
	return inner->line == outer->line && row->line != inner->line && is_within(inner, outer);
}

/*
 * A marker can be on an instruction of another statement, or even of another function. So its owner
 * is found by line: it is the function in the body that is declared closest above that line.
 */
static const struct code_scope *find_owner(struct body *body, size_t index)
{
	const struct row *row = body->rows.items[index];
	const struct code_scope *owner = owner_by_address(body, row);

	if (could_own(owner, row) && !body_marks_statements(body))
		return owner;
	vec_for_each(each, &body->scopes) {
		const struct code_scope *scope = *each;

		/* A lambda is declared within a function whose lines go on after it. */
		if (scope == scope->function && could_own(scope, row) &&
		    !streq(scope->name, "operator()") &&
		    (!could_own(owner, row) || scope->line > owner->line ||
		     is_wrapped_by(scope, owner, row)))
			owner = scope;
	}
	return could_own(owner, row) ? choose_copy(body, owner, index) : owner;
}

const struct code_scope *statement_owner(struct body *body, size_t index)
{
	if (!body->owners)
		body->owners =
			arena_array(body->arena, const struct code_scope *, body->rows.count);
	if (!body->owners[index])
		body->owners[index] = find_owner(body, index);
	return body->owners[index];
}

static int compare_lines(const struct statement *a, const struct statement *b)
{
	return compare_u64(a->function->number, b->function->number) ?:
		       strcmp(a->row->file, b->row->file)	     ?:
		       compare_u64(a->row->line, b->row->line);
}

static int compare_statements(const void *first, const void *second)
{
	const struct statement *a = first, *b = second;

	return compare_lines(a, b) ?: compare_u64((uintptr_t)a->row, (uintptr_t)b->row);
}

/* The rows of one line of one copy. A row that is ruled out is set to NULL. */
struct line {
	struct body *body;
	struct statement *rows;
	size_t count;
};

static void keep_statements(const struct line *line)
{
	bool has_statement = false;

	for (size_t i = 0; i < line->count; i++)
		has_statement |= line->rows[i].row->is_statement;
	for (size_t i = 0; has_statement && i < line->count; i++) {
		if (!line->rows[i].row->is_statement)
			line->rows[i].row = NULL;
	}
}

/* The line's first statement: the leftmost marker, or else the first row on the usual path. */
static const struct row *find_leader(const struct line *line)
{
	const struct range *hot = &line->body->function->ranges.items[0];
	const struct row *leader = NULL;

	for (size_t i = 0; i < line->count; i++) {
		const struct row *row = line->rows[i].row;

		if (!row)
			continue;
		if (leader && statement_view(line->body, row) != VIEW_LAST) {
			if (row->column < leader->column)
				leader = row;
		} else if (!leader ||
			   (leader->address < hot->start && row->address >= hot->start)) {
			leader = row;
		}
	}
	return leader;
}

/* Whether a marker shows that control has moved to another line of the same function. */
static bool leaves_line(struct body *body, size_t index, const struct statement *from)
{
	const struct row *row = body->rows.items[index];

	return row->is_statement && row->file == from->row->file && row->line != from->row->line &&
	       scope_same_function(statement_owner(body, index), from->function);
}

/*
 * All the statements of a macro have the line and column of its use, so they look like duplicates
 * of the first. This drops each row that control can reach from another row of the line without
 * passing a different line. Those that remain are true duplicates.
 */
static void drop_continuations(const struct line *line, const struct flow *flow,
			       const struct statement *leader)
{
	struct body *body = line->body;
	size_t size = flow->instructions.count;
	AUTO_FREE bool *stops = xcalloc(size, sizeof(bool));
	AUTO_FREE bool *reached = xcalloc(size, sizeof(bool));
	/* For each instruction, the first and the last marker on it that leave the line. */
	AUTO_FREE struct {
		const struct row *first, *last;
	} *exits = xcalloc(size, sizeof(*exits));

	for (size_t i = 0; i < body->rows.count; i++) {
		ssize_t at = leaves_line(body, i, leader) ?
				     flow_find(flow, body->rows.items[i]->address) :
				     -1;

		if (at < 0)
			continue;
		stops[at] = true;
		exits[at].last = body->rows.items[i];
		exits[at].first = exits[at].first ?: exits[at].last;
	}
	for (size_t i = 0; i < line->count; i++) {
		const struct row *from = line->rows[i].row;
		ssize_t start = from ? flow_find(flow, from->address) : -1;

		if (start < 0)
			continue;
		bool stays = !stops[start] || exits[start].last < from;

		memset(reached, 0, size);
		if (stays)
			flow_follow(flow, start, stops, reached);
		for (size_t j = 0; j < line->count; j++) {
			const struct row *to = line->rows[j].row;
			ssize_t end = to && j != i ? flow_find(flow, to->address) : -1;

			if (end == start ? to > from && (stays || exits[end].first > to) :
					   end >= 0 && reached[end] &&
						   (!stops[end] || exits[end].first > to))
				line->rows[j].row = NULL;
		}
	}
}

/* Without markers, a row only gives an instruction's line. Keeps the rows that can run first. */
static void drop_followers(const struct line *line, const struct flow *flow)
{
	AUTO_FREE bool *stops = xcalloc(flow->instructions.count, sizeof(bool));
	AUTO_FREE bool *reached = xcalloc(flow->instructions.count, sizeof(bool));

	for (size_t i = 0; i < line->count; i++) {
		ssize_t at = line->rows[i].row ? flow_find(flow, line->rows[i].row->address) : -1;

		if (at < 0 || stops[at])
			line->rows[i].row = NULL;
		else
			stops[at] = true;
	}
	flow_follow_all(flow, line->body->function->entry, stops, reached);
	for (size_t i = 0; i < line->count; i++) {
		if (line->rows[i].row && !reached[flow_find(flow, line->rows[i].row->address)])
			line->rows[i].row = NULL;
	}
}

static void choose_rows(const struct line *line)
{
	keep_statements(line);

	const struct statement leader = { find_leader(line), line->rows[0].function };
	bool may_be_copied = line->body->is_optimised && line->count > 1 && body_flow(line->body);
	size_t left = 0;

	for (size_t i = 0; i < line->count; i++) {
		const struct row *row = line->rows[i].row;

		if (row && (may_be_copied ? row->column == leader.row->column : row == leader.row))
			left++;
		else
			line->rows[i].row = NULL;
	}
	if (left > 1 && statement_view(line->body, leader.row) != VIEW_LAST)
		drop_continuations(line, body_flow(line->body), &leader);
	else if (left > 1)
		drop_followers(line, body_flow(line->body));
}

void statements_choose(struct body *body, struct statements *statements)
{
	struct statement *all = statements->items;

	vec_sort(statements, compare_statements);
	for (size_t first = 0, end; first < statements->count; first = end) {
		for (end = first + 1;
		     end < statements->count && !compare_lines(&all[first], &all[end]);)
			end++;
		choose_rows(&(struct line){ body, &all[first], end - first });
	}
	vec_retain(statement, statements, statement->row);
}

void statements_of(struct body *body, const struct code_scope *function,
		   struct statements *statements)
{
	body_find_rows(body);
	for (size_t i = 0; i < body->rows.count; i++) {
		if (could_own(function, body->rows.items[i]) &&
		    statement_owner(body, i) == function)
			vec_push(statements, (struct statement){ body->rows.items[i], function });
	}
	statements_choose(body, statements);
}

/* Whether a macro has given the place of the declaration to other functions, or to statements. */
static bool is_place_shared(const struct body *body, const struct code_scope *model)
{
	vec_for_each(each, &body->scopes) {
		const struct code_scope *other = *each;

		if (other == other->function && other->file == model->file &&
		    other->line == model->line && other->column == model->column &&
		    !streq(other->name, model->name))
			return true;
	}
	for (size_t i = 1; i < body->rows.count; i++) {
		const struct row *row = body->rows.items[i], *before = body->rows.items[i - 1];

		if (has_place_of(row, model) && has_place_of(before, model) &&
		    row->address == before->address)
			return true;
	}
	return false;
}

/* The copy whose DIE names @row as its entry, or NULL. */
static const struct code_scope *
copy_entered_at(const struct body *body, const struct code_scope *model, const struct row *row)
{
	vec_for_each(each, &body->scopes) {
		const struct code_scope *copy = *each;

		if (copy == copy->function && copy->entry == row->address &&
		    copy->entry_view == row->view && scope_same_function(copy, model))
			return copy;
	}
	return NULL;
}

/*
 * A hash of what follows row @index: the line and column of the next marker that is not at @model's
 * declaration, and how many markers away it is. It is 0 if there is none.
 */
static u64 hash_following(const struct body *body, const struct code_scope *model, size_t index)
{
	for (size_t i = index + 1, count = 0; i < body->rows.count; i++) {
		const struct row *row = body->rows.items[i];

		count += row->is_statement;
		if (row->is_statement && !has_place_of(row, model))
			return hash_number(hash_number(count, row->line), row->column);
	}
	return 0;
}

/*
 * When a macro gives several markers the position of the declaration, this keeps the true entries:
 * those that a DIE names, and duplicates of them, which are followed by the same statements.
 */
static void keep_true_entries(struct body *body, const struct code_scope *model,
			      const size_t *indexes, struct statements *markers)
{
	CLEANUP(map_free) struct map patterns = {};
	size_t kept = 0;

	for (size_t i = 0; i < markers->count; i++)
		if (copy_entered_at(body, model, markers->items[i].row))
			map_add_number(&patterns, hash_following(body, model, indexes[i]));
	for (size_t i = 0; i < markers->count; i++) {
		struct statement marker = markers->items[i];
		const struct code_scope *named = copy_entered_at(body, model, marker.row);
		u64 pattern = hash_following(body, model, indexes[i]);

		if (named)
			markers->items[kept++] = (struct statement){ marker.row, named };
		else if (pattern && map_get_number(&patterns, pattern) &&
			 body->rows.items[indexes[i] + 1]->address == marker.row->address &&
			 !has_place_of(body->rows.items[indexes[i] + 1], model))
			markers->items[kept++] = marker;
	}
	markers->count = kept;
}

static int call_line(const struct code_scope *copy)
{
	Dwarf_Die die = copy->die;

	return (int)die_number(&die, DW_AT_call_line, 0);
}

/* Whether the scheduler has moved @entry above a branch of a call on an earlier line. */
static bool is_hoisted(struct body *body, const struct statement *entry)
{
	const struct code_scope *copy = entry->function;
	const struct flow *flow = body_flow(body);
	ssize_t at = flow && copy->parent ? flow_find(flow, entry->row->address) : -1;

	if (at < 0)
		return false;
	while ((size_t)at + 1 < flow->instructions.count &&
	       !instruction_is_branch(flow->instructions.items[at].kind))
		at++;

	const struct instruction *branch = &flow->instructions.items[at];
	const struct code_scope *other = body_scope_at(body, branch->address, NULL)->function;

	while (other->parent && other->parent->function != copy->parent->function)
		other = other->parent->function;
	return branch->kind == INSTRUCTION_CONDITIONAL && other->parent &&
	       call_line(other) < call_line(copy);
}

/* A hoisted marker is passed on both ways out of the branch, yet one way has it a second time. */
static void drop_second_entries(struct body *body, struct statements *entries)
{
	vec_sort(entries, compare_statements);
	for (size_t first = 0, end; first < entries->count; first = end) {
		struct line same = { body, &entries->items[first], 1 };
		const struct code_scope *copy = same.rows->function;
		bool has_hoisted = false;

		for (end = first + 1; end < entries->count && entries->items[end].function == copy;)
			end++;
		same.count = end - first;
		for (size_t i = 0; same.count > 1 && i < same.count; i++)
			has_hoisted |= is_hoisted(body, &same.rows[i]);
		if (!has_hoisted || !copy->parent->function->file)
			continue;

		const struct row call = { .file = copy->parent->function->file,
					  .line = call_line(copy) };

		drop_continuations(&same, body_flow(body),
				   &(struct statement){ &call, copy->parent->function });
	}
	vec_retain(entry, entries, entry->row);
}

void statements_entering(struct body *body, const struct code_scope *model,
			 struct statements *statements)
{
	AUTO_VEC struct statements markers = {};
	AUTO_VEC VEC(size_t) indexes = {};
	bool has_other_places = false;

	if (!body_marks_statements(body) || !model->column)
		return;
	body_find_rows(body);
	for (size_t i = 0; i < body->rows.count; i++) {
		const struct row *row = body->rows.items[i];

		if (has_place_of(row, model)) {
			vec_push(&markers, (struct statement){ row, choose_copy(body, model, i) });
			vec_push(&indexes, i);
		} else if (!has_other_places && row->is_statement && could_own(model, row)) {
			has_other_places = scope_same_function(statement_owner(body, i), model);
		}
	}
	if (has_other_places && is_place_shared(body, model))
		keep_true_entries(body, model, indexes.items, &markers);
	drop_second_entries(body, &markers);

	/* In a function that a macro defines whole, every statement has the declaration's place. */
	for (size_t i = 0; has_other_places && i < markers.count; i++)
		vec_push(statements, markers.items[i]);
}

/* Whether another statement precedes this one on its line, as with the test of a `for`. */
static bool continues_line(const struct body *body, size_t index)
{
	const struct row *row = body->rows.items[index];

	vec_for_each(other, &body->rows)
		if ((*other)->is_statement && (*other)->file == row->file &&
		    (*other)->line == row->line && (*other)->column < row->column)
			return true;
	return false;
}

/* Whether a call of @copy begins and ends at @address, where the caller's next statement is. */
static bool is_over_at_once(struct body *body, const struct code_scope *copy, u64 address)
{
	bool has_begun = false;

	for (size_t i = 0; i < body->rows.count; i++) {
		const struct row *row = body->rows.items[i];

		if (row->address != address || !row->is_statement)
			continue;
		if (is_within(statement_owner(body, i), copy))
			has_begun = true;
		else if (has_begun)
			return has_empty_range_at(copy, address);
	}
	return false;
}

/*
 * Each iteration of a loop in the caller runs one of the caller's statements, so such a statement
 * between the branch and its target decides against the copy. But a statement at the target itself
 * may be before or after the loop's label, and no table says which. The loop is then the copy's
 * only if the branch is a loop's test, which alone has a marker at its own column, or if the caller
 * has nothing at the target but the call.
 */
bool statements_loop_within(struct body *body, const struct code_scope *copy,
			    const struct instruction *branch)
{
	const struct row *test = body_row_at(body, branch->address);
	bool is_loop_test = false;
	size_t at_head = 0;

	if (!test || !is_within(body_scope_at(body, branch->address, NULL), copy))
		return false;
	body_find_rows(body);
	if (is_over_at_once(body, copy, branch->target))
		return true;
	if (branch->address < branch->target)
		return false;
	for (size_t i = 0; i < body->rows.count; i++) {
		const struct row *row = body->rows.items[i];

		if (!row->is_statement || row->address < branch->target ||
		    row->address > branch->address)
			continue;
		if (is_within(statement_owner(body, i), copy))
			is_loop_test |= row->line == test->line && row->column == test->column;
		else if (row->address > branch->target)
			return false;
		else if (i > 0) /* the first is the brace that opens the body */
			at_head += 1 + continues_line(body, i);
	}
	return !body_marks_statements(body) || is_loop_test || at_head <= 1;
}
