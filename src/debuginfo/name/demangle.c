#include "debuginfo/name/demangle.h"

#include <setjmp.h>

#include "debuginfo/name/function_name.h"

/* The header below needs nothing of libiberty.h, whose basename() and xmalloc() clash with ours. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

void symbol_add_escaped(struct text *text, const char *name)
{
	const char *end = name + strnlen(name, SYMBOL_NAME_LIMIT);

	for (const char *tab; (tab = memchr(name, '\t', end - name)); name = tab + 1) {
		text_add_printable(text, name, tab - name);
		text_add_string(text, "\\x09");
	}
	text_add_printable(text, name, end - name);
}

struct demangling {
	char text[SYMBOL_NAME_LIMIT + 1];
	size_t length;
	jmp_buf too_long;
};

/*
 * Back-references can make a short name expand without limit, and a callback cannot ask the
 * demangler to stop. So this jumps out of it.
 */
static void collect(const char *piece, size_t length, void *data)
{
	struct demangling *demangling = data;

	if (length > SYMBOL_NAME_LIMIT - demangling->length)
		longjmp(demangling->too_long, 1);
	memcpy(demangling->text + demangling->length, piece, length);
	demangling->length += length;
	demangling->text[demangling->length] = '\0';
}

static bool demangle(const char *name, struct demangling *demangling)
{
	if (setjmp(demangling->too_long))
		return false;

	/* Rust's legacy mangling is valid C++ mangling too, so Rust is tried first. */
	demangling->length = 0;
	if (rust_demangle_callback(name, 0, collect, demangling))
		return demangling->length > 0;
	demangling->length = 0;
	return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, collect,
					  demangling) &&
	       demangling->length > 0;
}

void symbol_add_demangled(struct text *text, const char *name)
{
	struct demangling demangling;
	bool is_mangled = function_name_is_mangled(name);

	symbol_add_escaped(text,
			   is_mangled && demangle(name, &demangling) ? demangling.text : name);
}

static void add_text(const char *part, size_t length, void *text)
{
	text_add(text, part, length);
}

int symbol_count_parameters(const char *name)
{
	AUTO_TEXT struct text text = {};
	int depth = 0, commas = 0;

	if (!name ||
	    !cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_RET_DROP, add_text, &text))
		return -1;

	const char *end = strrchr(text_string(&text), ')');

	for (const char *at = end; at && at > text.bytes; at--) {
		depth += (strchr(")>}", *at) != NULL) - (strchr("(<{", *at) != NULL);
		commas += depth == 1 && *at == ',';
		if (!depth)
			return at + 1 == end ? 0 : commas + (end[-1] != '.');
	}
	return -1;
}
