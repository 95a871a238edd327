/* Puts a profile, as JSON, into the page of flame_graph.html. */
#include "base/json.h"
#include "output/profile.h"

extern const char flame_graph_page[];

static void add_separator(struct text *text)
{
	if (text->bytes[text->length - 1] != '[')
		text_add_char(text, ',');
}

static void add_node(void *text, const struct profile_node *node, u32 depth)
{
	add_separator(text);
	text_printf(text, "[%u,%u,%" PRIu64, depth, node->frame->index, node->weight.total);
	if (node->before.total)
		text_printf(text, ",%" PRIu64, node->before.total);
	text_add_char(text, ']');
}

void profile_write_html(struct profile *profile, struct text *text)
{
	static const char marker[] = "PROFILE_DATA";
	const struct profile_heading *heading = &profile->heading;
	const char *place = strstr(flame_graph_page, marker);

	text_add(text, flame_graph_page, place - flame_graph_page);
	text_add_string(text, "{\"title\":");
	json_add_script_string(text, heading->title);
	text_printf(text, ",\"offCpu\":%s,\"isComparison\":%s,\"seconds\":%.1f,\"frames\":[",
		    heading->is_off_cpu ? "true" : "false",
		    heading->is_comparison ? "true" : "false", (double)heading->duration_ns / 1e9);
	vec_for_each(frame, &profile->frames) {
		add_separator(text);
		text_printf(text, "\n[%d,", (*frame)->layer);
		json_add_script_string(text, (*frame)->name);
		text_add_char(text, ']');
	}
	text_add_string(text, "],\n\"nodes\":[");
	profile_walk(profile, add_node, text);
	text_add_string(text, "]}");
	text_add_string(text, place + strlen(marker));
}
