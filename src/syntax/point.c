/* Probe points, and the expansion of their braces. */
#include "syntax/parser.h"

static bool sees_name_part(const struct parser *parser, bool first)
{
	enum token_kind kind = parser->token.kind;

	return kind == TOKEN_NAME || kind == TOKEN_KEYWORD || parser_sees(parser, "*") ||
	       (kind == TOKEN_NUMBER && !first);
}

/* A glob such as `sys**open` is several tokens with no space between them. */
static const char *parse_component_name(struct parser *parser, struct span *span)
{
	AUTO_TEXT struct text name = {};

	if (!sees_name_part(parser, true))
		parser_expected(parser, "a probe point");
	do {
		struct token token = parser_take(parser);

		*span = span_join(*span, token.span);
		text_add_string(&name, token.text);
	} while (!parser->token.spaced && sees_name_part(parser, false));
	return arena_strdup(parser->arena, text_string(&name));
}

/* Extends @span over the component. */
static struct component parse_component(struct parser *parser, struct span *span)
{
	struct component component = { .name = parse_component_name(parser, span) };

	if (!parser_accept(parser, "("))
		return component;

	const struct node *argument = parse_literal(parser);

	component.type = argument->kind == NODE_STRING ? TYPE_STRING : TYPE_LONG;
	component.string = argument->text;
	component.number = argument->number;
	*span = span_join(*span, parser->token.span);
	parser_expect(parser, ")");
	return component;
}

static void extend(struct parser *parser, struct point *point, const struct component *component)
{
	if (point->optional || point->condition)
		parser_fail(
			parser, point->span,
			"'?', '!' and a condition can only follow a probe point's last component");
	else if (point->components.count == COMPONENT_LIMIT)
		parser_fail(parser, point->span,
			    "a probe point has more than %d components, the limit",
			    COMPONENT_LIMIT);
	else
		vec_push_in(parser->arena, &point->components, *component);
}

/* Each of @heads followed by each of @tails. */
static struct points multiply(struct parser *parser, const struct points *heads,
			      const struct points *tails, struct span span)
{
	struct points product = {};

	parser->brace_points += heads->count * tails->count;
	if (parser->brace_points > BRACE_POINT_LIMIT) {
		parser_fail(parser, span, "braces expand to more than %d probe points, the limit",
			    BRACE_POINT_LIMIT);
		return product;
	}
	vec_for_each(head, heads) {
		vec_for_each(tail, tails) {
			struct point point = { .span = tail->span };

			vec_for_each(component, &head->components)
				extend(parser, &point, component);
			point.optional = head->optional;
			point.condition = head->condition;
			vec_for_each(component, &tail->components)
				extend(parser, &point, component);
			point.optional = tail->optional;
			point.sufficient = tail->sufficient;
			point.condition = tail->condition;
			vec_push_in(parser->arena, &product, point);
		}
	}
	return product;
}

static void parse_suffixes(struct parser *parser, struct points *points)
{
	bool sufficient = parser_accept(parser, "!");
	bool optional = sufficient || parser_accept(parser, "?");
	struct span span = parser->token.span;
	const struct node *condition =
		parser_accept(parser, "if") ? parse_parenthesized(parser) : NULL;

	vec_for_each(point, points) {
		if (condition && point->condition)
			parser_fail(parser, span, "this probe point already has a condition");
		point->optional |= optional;
		point->sufficient |= sufficient;
		point->condition = condition ?: point->condition;
	}
}

/* Adds one dotted sequence to @all: several points, if it has braces. */
static void parse_point(struct parser *parser, struct points *all)
{
	struct span span = parser->token.span;
	struct points points = { &(struct point){ .span = span }, 1, 1 };
	bool braced = false;

	do {
		if (parser_accept(parser, "{")) {
			struct points choices = {};

			parse_points(parser, &choices);
			parser_expect(parser, "}");
			points = multiply(parser, &points, &choices, span);
			braced = true;
		} else {
			struct component component = parse_component(parser, &span);

			vec_for_each(point, &points)
				extend(parser, point, &component);
		}
	} while (parser_accept(parser, "."));
	parse_suffixes(parser, &points);
	vec_for_each(point, &points) {
		if (!braced)
			point->span = span;
		vec_push_in(parser->arena, all, *point);
	}
}

void parse_points(struct parser *parser, struct points *points)
{
	if (!parser_enter(parser))
		return;
	do
		parse_point(parser, points);
	while (parser_accept(parser, ","));
	parser_leave(parser);
}
