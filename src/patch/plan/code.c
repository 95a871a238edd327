#include "patch/plan/code.h"

#include <gelf.h>
#include <linux/rseq.h>

#include "base/search.h"
#include "debuginfo/elf/cfi.h"
#include "debuginfo/elf/go_table.h"

const struct patch_section *patch_code_section(const struct patch_code *code, u64 address)
{
	if (address < code->range.start || address >= code->range.end)
		return NULL;

	size_t after = vec_partition_point(each, &code->sections, each->start <= address);
	const struct patch_section *section = &code->sections.items[after - 1];

	return address < section->end ? section : NULL;
}

const struct patch_function *patch_code_function(const struct patch_code *code, u64 address)
{
	size_t at = vec_partition_point(each, &code->functions, each->end <= address);

	if (at == code->functions.count || code->functions.items[at].start > address)
		return NULL;
	return &code->functions.items[at];
}

const u8 *patch_code_bytes(const struct patch_code *code, u64 address, size_t *available)
{
	const struct patch_section *section = patch_code_section(code, address);

	*available = section ? section->end - address : 0;
	return section ? section->bytes + (address - section->start) : NULL;
}

static void add_sections(struct patch_code *code, struct object *object)
{
	GElf_Shdr header;

	for (Elf_Scn *each = NULL; (each = elf_nextscn(object_elf(object), each));) {
		const struct object_section *section =
			gelf_getshdr(each, &header) && header.sh_flags & SHF_EXECINSTR ?
				object_section_at(object, header.sh_addr) :
				NULL;

		if (section && section->is_code && section->bytes &&
		    section->address + section->size > section->address)
			vec_push_in(object_arena(object), &code->sections,
				    (struct patch_section){ section->address,
							    section->address + section->size,
							    section->bytes, NULL });
	}
	vec_sort_by(&code->sections, start);
	if (code->sections.count)
		code->range = (struct range){ code->sections.items->start,
					      vec_last(&code->sections)->end };
}

/* Frame descriptions and symbols mostly repeat each other. Those that overlap become one. */
static void merge_functions(struct patch_code *code)
{
	size_t count = 0;

	vec_sort_by(&code->functions, start);
	vec_for_each(function, &code->functions) {
		const struct patch_section *section = patch_code_section(code, function->start);
		struct patch_function *last = count ? &code->functions.items[count - 1] : NULL;

		if (!section || function->end <= function->start || function->end > section->end)
			continue;
		if (last && function->start < last->end) {
			last->end = MAX(last->end, function->end);
			last->is_go |= function->is_go;
			last->is_opaque |= function->is_opaque;
		} else {
			code->functions.items[count++] = *function;
		}
	}
	code->functions.count = count;
}

static void mark_landing_pad(void *code, u64 address)
{
	patch_code_mark(code, address);
}

static void add_function(struct patch_code *code, struct object *object,
			 struct patch_function function)
{
	patch_code_mark(code, function.start);
	vec_push_in(object_arena(object), &code->functions, function);
}

static void add_functions(struct patch_code *code, struct object *object)
{
	CLEANUP(arena_free) struct arena arena = {};
	AUTO_VEC struct cfi_entries entries = {};
	size_t symbol_count, go_count;
	const struct object_symbol *symbols = object_symbols(object, &symbol_count);
	const struct go_function *go = go_functions(object, &go_count);

	cfi_read_eh_frame(object, &arena, &entries);
	vec_for_each(entry, &entries) {
		bool is_known = cfi_visit_landing_pads(object, entry, mark_landing_pad, code);

		add_function(code, object,
			     (struct patch_function){ entry->start + cfi_is_signal_frame(entry),
						      entry->end, .is_opaque = !is_known });
	}
	for (const struct object_symbol *each = symbols; each < symbols + symbol_count; each++) {
		if (each->kind == OBJECT_SYMBOL_FUNCTION || each->kind == OBJECT_SYMBOL_IFUNC)
			add_function(code, object,
				     (struct patch_function){ .start = each->address,
							      .end = each->address + each->size });
		else if (each->kind != OBJECT_SYMBOL_THREAD_LOCAL)
			patch_code_mark(code, each->address);
	}
	for (size_t i = 0; i < go_count; i++)
		add_function(code, object,
			     (struct patch_function){ go[i].address, go[i].address + go[i].size,
						      .is_go = true });
	code->has_go = go_count;
	merge_functions(code);
}

static void add_sequences(struct patch_code *code, struct object *object)
{
	const struct object_section *table = object_section(object, "__rseq_cs");
	struct rseq_cs entry;

	for (size_t at = 0; table && table->bytes && at + sizeof(entry) <= table->size;
	     at += sizeof(entry)) {
		memcpy(&entry, table->bytes + at, sizeof(entry));
		vec_push_in(object_arena(object), &code->sequences,
			    (struct range){ entry.start_ip,
					    entry.start_ip + entry.post_commit_offset });
		/* The kernel checks the signature before the abort handler. */
		vec_push_in(object_arena(object), &code->sequences,
			    (struct range){ entry.abort_ip - sizeof(u32), entry.abort_ip });
	}
}

const struct patch_code *patch_code_of(struct object *object)
{
	struct patch_code *code = object_data(object, "patch code", sizeof(*code), NULL);

	if (code->machine || !object_is_64_bit(object))
		return code;
	code->machine = object_machine(object);
	add_sections(code, object);
	add_sequences(code, object);
	if (code->machine != EM_X86_64)
		return code;
	vec_for_each(section, &code->sections)
		section->targets =
			arena_alloc(object_arena(object), (section->end - section->start) / 8 + 1);
	add_functions(code, object);
	patch_code_find_targets(code, object);
	return code;
}
