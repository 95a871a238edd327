#include "stack/trace/traces.h"

#include "stack/routines/routines.h"
#include "stack/vm/walk.h"

enum {
	FEW_TRACES = 8192,
	PLACES_LIMIT = 1 << 18,
	SWEEPS_SURVIVED = 2,
};

struct known_trace {
	u64 id;
	unsigned idle_sweeps;
	bool lacks_jit_names;
	struct text shown; /* the last text made of it, with that text's form and serial */
	enum stack_form shown_form;
	u64 shown_serial;
	struct named_trace trace;
	struct named_frame frames[];
};

/* What has arrived of a trace that BPF code could not finish: its state and its stack's pages. */
struct partial_trace {
	const struct stack_files *files; /* set when it is finished */
	VEC(struct stack_page *) pages;
	unsigned idle_sweeps;
	u32 handed_count; /* of frames */
	struct unwind unwind;
};

struct traces {
	struct stack_files *files;
	u64 string_size;
	void (*catch_up)(void *data);
	void *data;

	struct kernel_names *kernel;
	bool sought_kernel;
	struct map entries, partials; /* by id */
	struct map by_text;	      /* the id that stands for all with a text, by its hash */
	u64 last_serial;
	size_t kept; /* by the last sweep */

	/* The PLACE() of each user address that the interpreter has been given as text. */
	struct map places;
};

#define PLACE(number, offset) ((u64)(number) << 32 | (offset))
#define PLACE_AMBIGUOUS PLACE(0, 1)

struct traces *traces_create(struct stack_files *files, u64 string_size,
			     void (*catch_up)(void *data), void *data)
{
	struct traces *traces = xmalloc(sizeof(*traces));

	*traces = (struct traces){ files, string_size, catch_up, .data = data };
	return traces;
}

static void free_entry(struct known_trace *entry)
{
	for (size_t i = 0; i < entry->trace.count; i++) {
		free((char *)entry->frames[i].symbol.name);
		free((char *)entry->frames[i].module);
	}
	text_free(&entry->shown);
	free(entry);
}

static void free_partial(struct partial_trace *partial)
{
	vec_for_each(page, &partial->pages)
		free(*page);
	vec_free(&partial->pages);
	free(partial);
}

void traces_destroy(struct traces *traces)
{
	map_for_each(entry, &traces->entries)
		free_entry(entry->value);
	map_for_each(partial, &traces->partials)
		free_partial(partial->value);
	map_free(&traces->entries);
	map_free(&traces->partials);
	map_free(&traces->by_text);
	map_free(&traces->places);
	kernel_names_destroy(traces->kernel);
	free(traces);
}

struct stack_files *traces_files(const struct traces *traces)
{
	return traces->files;
}

struct kernel_names *traces_kernel_names(struct traces *traces)
{
	struct error error;

	if (!traces->sought_kernel) {
		traces->kernel = kernel_names_create(&error);
		if (!traces->kernel)
			report_warning_to(traces->files->resolver->diagnostics,
					  "kernel addresses will have no names: %s", error.text);
	}
	traces->sought_kernel = true;
	return traces->kernel;
}

static void set_name(struct named_frame *frame, const struct symbol *symbol, const char *module)
{
	free((char *)frame->module);
	frame->symbol = (struct symbol){ xstrdup(symbol->name), symbol->start, symbol->size };
	frame->module = xstrdup(module);
}

static u64 instruction_of(const struct named_frame *frame)
{
	return frame->address - !(frame->flags & TRACE_EXACT);
}

static void name_jit_frames(struct traces *traces, struct known_trace *entry)
{
	entry->lacks_jit_names = false;
	for (struct named_frame *frame = entry->frames; frame < entry->frames + entry->trace.count;
	     frame++) {
		if (!frame_lacks_jit_name(frame))
			continue;

		const struct symbol *symbol = frame_find_jit_name(frame, &entry->trace.origin);

		if (symbol) {
			set_name(frame, symbol, "jit");
			entry->trace.serial = ++traces->last_serial;
		}
		entry->lacks_jit_names |= !symbol;
	}
}

static void place_user_frame(struct traces *traces, const struct known_trace *entry,
			     struct named_frame *frame)
{
	struct tracked_region region;
	struct text path = {};

	stack_files_follow(traces->files, (int)entry->trace.origin.pid);
	if (!tracker_find(traces->files->tracker, (int)entry->trace.origin.pid,
			  entry->trace.origin.time, instruction_of(frame), &region) ||
	    !region.path)
		return;
	frame->file = region.file;
	frame->offset = frame->address - region.start + region.offset;
	if (!region.file) {
		symbol_add_escaped(&path, region.path);
		frame->module = path.bytes;
	}
}

static void name_frame(struct traces *traces, struct known_trace *entry,
		       const struct trace_frame *raw, struct named_frame *frame)
{
	const struct mapped_files *files = &traces->files->mapped;

	*frame = (struct named_frame){ .address = raw->address,
				       .offset = raw->offset,
				       .flags = raw->flags };
	if (entry->trace.space == SPACE_KERNEL) {
		struct kernel_names *kernel = traces_kernel_names(traces);
		const struct kernel_name *name =
			kernel ? kernel_name_at(kernel, instruction_of(frame)) : NULL;

		if (name)
			set_name(frame, &name->symbol, name->module);
	} else if (raw->flags & TRACE_VM) {
		frame->vm = vms_line(traces->files->vms, raw);
		if (!frame->vm)
			__sync_fetch_and_add(&stack_memory()->vm_unnamed, 1);
	} else if (raw->object && raw->object <= files->all.count) {
		frame->file = files->all.items[raw->object - 1];
	} else if (entry->trace.origin.pid) {
		place_user_frame(traces, entry, frame);
	}
}

static struct known_trace *add_entry(struct traces *traces, const struct trace *trace, u64 id,
				     u32 pid, size_t count)
{
	struct known_trace *entry = map_get_number(&traces->entries, id);

	if (entry) {
		entry->idle_sweeps = 0;
		return entry;
	}
	entry = xmalloc(sizeof(*entry) + count * sizeof(struct named_frame));
	*entry = (struct known_trace){
		.id = id,
		.trace = { trace->time ? SPACE_USER : SPACE_KERNEL,
			   count < trace->count ? ENDING_WHOLE : trace->ending,
			   count,
			   entry->frames,
			   ++traces->last_serial,
			   { traces->files->tracker, trace->time, pid, trace->uid,
			     trace->time || !count ? NULL : traces_kernel_names(traces) } },
	};
	for (size_t i = 0; i < count; i++)
		name_frame(traces, entry, &trace->frames[i], &entry->frames[i]);
	if (pid)
		name_jit_frames(traces, entry);
	if (pid && traces->files->vms)
		vms_note_trace(traces->files->vms, trace);
	return *map_put_number(&traces->entries, id) = entry;
}

static bool read_copy(void *data, u64 address, u64 *word)
{
	const struct partial_trace *partial = data;

	vec_for_each(page, &partial->pages) {
		if (address - (*page)->address <= STACK_PAGE_SIZE - sizeof(*word)) {
			memcpy(word, (*page)->bytes + (address - (*page)->address), sizeof(*word));
			return true;
		}
	}
	return false;
}

static enum trace_ending find_tracked(void *data, u64 address, struct unwind_region *found)
{
	const struct partial_trace *partial = data;
	const struct trace *trace = &partial->unwind.trace;
	struct tracked_region region;

	/* BPF code has checked that the first frame is code, so a miss there is the tracker's. */
	if (!tracker_find(partial->files->tracker, (int)trace->pid, trace->time, address, &region))
		return trace->count + 1 == partial->handed_count ? ENDING_NO_FILE : ENDING_NOT_CODE;
	return stack_files_describe(partial->files, &region, found);
}

static void finish(struct traces *traces, struct partial_trace *partial, const struct trace *begun)
{
	struct trace *trace = &partial->unwind.trace;

	memcpy(trace, begun, TRACE_SIZE(begun->count));
	partial->files = traces->files;
	partial->handed_count = begun->count;
	while (partial->handed_count && begun->frames[partial->handed_count - 1].flags & TRACE_VM)
		partial->handed_count--;
	stack_files_follow(traces->files, (int)trace->pid);
	vms_catch_up(traces->files->vms);
	if (!vm_unwind_finish(&partial->unwind,
			      &(struct unwind_source){ read_copy, find_tracked, .data = partial },
			      &(struct vm_thread){ .memory = stack_memory() }))
		stack_memory()->vm_missed++;

	/* A stack that stops at the depth given to ucallers() is not cut. */
	if (trace->ending == ENDING_TOO_DEEP && trace->count >= partial->unwind.vm_limit &&
	    partial->unwind.vm_limit < stack_memory()->vm_frame_limit)
		trace->ending = ENDING_WHOLE;
	count_cut(trace->ending);
	add_entry(traces, trace, trace->id, trace->pid, trace->count);
}

static void add_whole(struct traces *traces, const struct trace *trace, u64 id)
{
	AUTO_FREE struct trace *named = NULL;

	for (u32 i = 0; i < trace->count && !named; i++) {
		if (trace->frames[i].flags & TRACE_VM && !trace->frames[i].object) {
			named = memcpy(xmalloc(sizeof(*named)), trace, TRACE_SIZE(trace->count));
			stack_files_follow(traces->files, (int)trace->pid);
			vm_name_late(named, stack_memory());
		}
	}
	trace = named ?: trace;
	add_entry(traces, trace, id, trace->pid, trace->count);
}

static struct partial_trace *partial_of(struct traces *traces, u64 id)
{
	void **partial = map_put_number(&traces->partials, id);

	return *partial = *partial ?: xcalloc(1, sizeof(struct partial_trace));
}

void traces_receive(struct traces *traces, const void *record, size_t size)
{
	const struct trace *trace = record;
	u64 word = *(const u64 *)record, id = word & TRACE_ID_MASK;
	struct partial_trace *partial;

	switch (word >> TRACE_ID_BITS) {
	case RECORD_PAGE:
		vec_push(&partial_of(traces, id)->pages, memcpy(xmalloc(size), record, size));
		break;
	case RECORD_STATE:
		memcpy(&partial_of(traces, id)->unwind, (const u64 *)record + 1,
		       size - sizeof(u64));
		break;
	case RECORD_MISS:
		stack_files_follow(traces->files, (int)trace->pid);
		tracker_open_files(traces->files->tracker, (int)trace->pid, trace->time);
		break;
	default:
		partial = map_remove_number(&traces->partials, id);
		if (partial) {
			finish(traces, partial, trace);
			free_partial(partial);
		} else {
			add_whole(traces, trace, id);
		}
	}
}

bool traces_read_token(const char *bytes, size_t size, enum stack_form *form, u64 *id)
{
	if (size < TOKEN_LENGTH || (u8)(bytes[1] - TOKEN_ZERO) >= FORM_COUNT)
		return false;
	*form = bytes[1] - TOKEN_ZERO;
	*id = 0;
	for (int i = 0; i < TOKEN_DIGITS; i++) {
		u8 digit = bytes[2 + i] - TOKEN_ZERO;

		if (digit >= 64)
			return false;
		*id |= (u64)digit << 6 * i;
	}
	return true;
}

void traces_add_token(struct text *text, enum stack_form form, u64 id)
{
	text_add_char(text, TOKEN_MARK);
	text_add_char(text, (char)(TOKEN_ZERO + form));
	for (int i = 0; i < TOKEN_DIGITS; i++)
		text_add_char(text, (char)(TOKEN_ZERO + (id >> 6 * i & 63)));
}

static struct known_trace *find_entry(struct traces *traces, u64 id)
{
	if (!map_get_number(&traces->entries, id))
		traces->catch_up(traces->data);
	return map_get_number(&traces->entries, id);
}

const struct named_trace *traces_find(struct traces *traces, const char *token)
{
	enum stack_form form;
	u64 id;

	if (*token != TOKEN_MARK || !traces_read_token(token, strlen(token), &form, &id) ||
	    id == TRACE_LOST)
		return NULL;

	struct known_trace *entry = find_entry(traces, id);

	if (entry && entry->lacks_jit_names)
		name_jit_frames(traces, entry);
	return entry ? &entry->trace : NULL;
}

static const struct text *text_of(struct traces *traces, struct known_trace *entry,
				  enum stack_form form)
{
	if (entry->lacks_jit_names)
		name_jit_frames(traces, entry);
	if (entry->shown_form != form || entry->shown_serial != entry->trace.serial) {
		text_truncate(&entry->shown, 0);
		trace_format(&entry->shown, &entry->trace, form, traces->kernel);
		entry->shown_form = form;
		entry->shown_serial = entry->trace.serial;
	}
	return &entry->shown;
}

static u32 expand(struct traces *traces, struct known_trace *entry, enum stack_form form,
		  struct text *text)
{
	text_add_string(text, text_string(text_of(traces, entry, form)));
	return 0;
}

static void remember_places(struct traces *traces, const struct known_trace *entry)
{
	if (traces->places.count > PLACES_LIMIT)
		map_free(&traces->places);
	for (const struct named_frame *frame = entry->frames;
	     frame < entry->frames + entry->trace.count; frame++) {
		if (!frame->file)
			continue;

		void **known = map_put_number(&traces->places, frame->address);
		u64 place = PLACE(frame->file->number, frame->offset);

		*known = (void *)(uintptr_t)(!*known || (uintptr_t)*known == place ?
						     place :
						     PLACE_AMBIGUOUS);
	}
}

static u32 normalize(struct traces *traces, struct known_trace *entry, enum stack_form form,
		     struct text *text)
{
	const struct text *shown = text_of(traces, entry, form);

	if (!shown->length || form >= FORM_NAME ||
	    traces->files->needs->is_read[entry->trace.space][form]) {
		if (form == FORM_ADDRESSES || form == FORM_CALLERS)
			remember_places(traces, entry);
		text_add_string(text, text_string(shown));
		return form < FORM_NAME && shown->length ? STRING_HOLDS_STACK : 0;
	}

	void **first =
		map_put_number(&traces->by_text, hash_bytes(form, shown->bytes, shown->length));

	if (!*first)
		*first = (void *)(uintptr_t)entry->id;
	traces_add_token(text, form, (uintptr_t)*first);
	return 0;
}

/* Adds what replaces a token, and returns the enum string_flag bits that @text has gained. */
typedef u32 token_action(struct traces *traces, struct known_trace *entry, enum stack_form form,
			 struct text *text);

/* Whether @mark begins a token that the end of a full string has cut short. */
static bool is_cut_token(const struct traces *traces, const char *start, const char *mark)
{
	size_t length = 1;

	while (length < TOKEN_LENGTH && (u8)(mark[length] - TOKEN_ZERO) < 64)
		length++;
	return length < TOKEN_LENGTH && !mark[length] &&
	       (u64)(mark - start) + length + 1 == traces->string_size;
}

/* Ids are secret, so text from a traced program cannot pass for a token that is known. */
static u32 replace_tokens(struct traces *traces, const char *string, token_action *act,
			  struct text *text)
{
	const char *start = string;
	u32 flags = 0;

	for (const char *mark; (mark = strchr(string, TOKEN_MARK));) {
		enum stack_form form;
		u64 id;
		bool is_token = traces_read_token(mark, strnlen(mark, TOKEN_LENGTH), &form, &id);
		struct known_trace *entry =
			is_token && id != TRACE_LOST ? find_entry(traces, id) : NULL;

		text_add(text, string, mark - string);
		string = mark + TOKEN_LENGTH;
		if (entry) {
			flags |= act(traces, entry, form, text);
		} else if (is_token && id == TRACE_LOST) {
			text_add_string(text, form >= FORM_FULL && form <= FORM_LINES ? "<lost>\n" :
											"<lost>");
		} else if (is_cut_token(traces, start, mark)) {
			count_cut(ENDING_NO_ROOM);
			string = "<cut>";
		} else {
			text_add_char(text, TOKEN_MARK);
			string = mark + 1;
		}
	}
	text_add_string(text, string);
	return flags;
}

void traces_expand(struct traces *traces, const char *string, struct text *text)
{
	replace_tokens(traces, string, expand, text);
}

u32 traces_normalize(struct traces *traces, const char *string, struct text *text)
{
	return replace_tokens(traces, string, normalize, text);
}

u32 traces_normalize_trace(struct traces *traces, const struct trace *trace, enum stack_form form,
			   u64 limit, struct text *text)
{
	size_t count = MIN(trace->count, limit);
	struct known_trace *entry = trace->id ? find_entry(traces, trace->id) : NULL;

	if (!entry) {
		u64 id = hash_bytes(hash_number(trace->ending, trace->time != 0), trace->frames,
				    count * sizeof(struct trace_frame));

		entry = add_entry(traces, trace, (id & TRACE_ID_MASK) | 1, 0, count);
	}
	return normalize(traces, entry, form, text);
}

bool traces_locate(struct traces *traces, struct trace_frame *frame)
{
	u64 place = (uintptr_t)map_get_number(&traces->places, frame->address);
	struct tracked_region region;

	if (!place && tracker_find_anywhere(traces->files->tracker, frame->address, &region) &&
	    region.file)
		place = PLACE(region.file->number, frame->address - region.start + region.offset);
	frame->object = place >> 32;
	frame->offset = frame->object ? (u32)place : 0;
	return frame->object != 0;
}

bool traces_need_sweep(const struct traces *traces)
{
	return traces->entries.count + traces->partials.count >
	       traces->kept + MAX(FEW_TRACES, traces->kept / 4);
}

void traces_mark(struct traces *traces, const char *bytes, size_t size)
{
	const char *end = bytes + size;
	enum stack_form form;
	u64 id;

	for (; (bytes = memchr(bytes, TOKEN_MARK, end - bytes)); bytes++) {
		struct known_trace *entry = traces_read_token(bytes, end - bytes, &form, &id) ?
						    map_get_number(&traces->entries, id) :
						    NULL;

		if (entry)
			entry->idle_sweeps = 0;
	}
}

void traces_sweep(struct traces *traces)
{
	struct map entries = {}, partials = {}, by_text = {};

	map_for_each(known, &traces->entries) {
		struct known_trace *entry = known->value;

		if (entry->idle_sweeps++ < SWEEPS_SURVIVED)
			*map_put_number(&entries, entry->id) = entry;
		else
			free_entry(entry);
	}
	map_for_each(known, &traces->partials) {
		struct partial_trace *partial = known->value;

		if (partial->idle_sweeps++ < SWEEPS_SURVIVED)
			*map_put_number(&partials, known->number) = partial;
		else
			free_partial(partial);
	}
	map_for_each(known, &traces->by_text) {
		if (map_get_number(&entries, (uintptr_t)known->value))
			*map_put_number(&by_text, known->number) = known->value;
	}
	map_free(&traces->entries);
	map_free(&traces->partials);
	map_free(&traces->by_text);
	traces->entries = entries;
	traces->partials = partials;
	traces->by_text = by_text;
	traces->kept = entries.count + partials.count;
}
