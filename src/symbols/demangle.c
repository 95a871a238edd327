/* Making a name fit to be shown. */
#include <setjmp.h>

/* Otherwise libiberty.h declares a basename() that differs from the C library's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#undef ARRAY_SIZE

#include "symbols/symbol.h"

void symbol_add_escaped(struct text *text, const char *name)
{
	for (size_t i = 0; name[i] && i < SYMBOL_NAME_LIMIT; i++) {
		u8 byte = name[i], next = name[i + 1];
		bool is_wide_control = byte == 0xc2 && next >= 0x80 && next < 0xa0;

		if (is_wide_control)
			text_printf(text, "\\x%02x\\x%02x", byte, (u8)name[++i]);
		else if (byte < ' ' || byte == 0x7f)
			text_printf(text, "\\x%02x", byte);
		else
			text_add_char(text, name[i]);
	}
}

struct demangling {
	char text[SYMBOL_NAME_LIMIT + 1];
	size_t length;
	jmp_buf too_long;
};

/* Back-references let a short name expand without end, and the demanglers offer no way to stop. */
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

	/* Rust's older names are valid C++ names too, so it goes first. */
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
	bool is_mangled = starts_with(name, "_Z") || starts_with(name, "_R");

	symbol_add_escaped(text,
			   is_mangled && demangle(name, &demangling) ? demangling.text : name);
}
