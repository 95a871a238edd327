/* The tapset library: the built-in index, and folders given with -I. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "parsing.h"
#include "syntax/builtin.h"
#include "syntax/preprocess.h"

static char root[] = "library-XXXXXX";

static int enter_scratch_folder(void **state UNUSED)
{
	return !mkdtemp(root) || chdir(root);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *walk UNUSED)
{
	return remove(path);
}

static int remove_scratch_folder(void **state UNUSED)
{
	return chdir("..") || nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const char *path, const char *text)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(arena_strndup(&arena, path, slash - path), 0700);

	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static void open_folders(const char *first, const char *second)
{
	const char *folders[] = { first, second };

	start_listening();

	bool opened = library_open(&environment, &(struct names){ folders, !!first + !!second, 2 });

	stop_listening();
	assert_true(opened);
}

/* The names of all the files that are still to come for @name. */
static const char *files_for(enum definition_kind kind, const char *name)
{
	const char *names = "";

	for (const struct script *script; (script = library_next(environment.library, kind, name));)
		names = arena_printf(&arena, "%s%s ", names, script->source->name);
	return names;
}

static void is_indexed(size_t file, enum definition_kind kind, const char *name)
{
	for (size_t i = 0; i < builtin_definition_count; i++) {
		const struct builtin_definition *at = &builtin_definitions[i];

		if (at->file == file && at->kind == kind && streq(at->name, name))
			return;
	}
	fail_msg("%s of %s is not in the index", name, builtin_files[file].name);
}

static void check_builtin_script(size_t file)
{
	const struct script *script = parse_tapset(&environment, &builtin_files[file], false);

	if (!script)
		fail_msg("%s does not parse", builtin_files[file].name);
	vec_for_each(function, &script->functions)
		if (!(*function)->is_private)
			is_indexed(file, DEFINES_FUNCTION, (*function)->name);
	vec_for_each(global, &script->globals)
		if (!(*global)->is_private)
			is_indexed(file, DEFINES_GLOBAL, (*global)->name);
	vec_for_each(alias, &script->aliases)
		vec_for_each(name, &(*alias)->names)
			is_indexed(file, DEFINES_ALIAS, name->components.items[0].name);
}

static void check_builtin_macros(size_t file)
{
	struct map macros = { .arena = &arena };

	assert_true(parse_macros(&environment, &builtin_files[file], false, &macros));
	map_for_each(entry, &macros) {
		is_indexed(file, DEFINES_MACRO, entry->name);
		assert_non_null(library_macro(environment.library, entry->name));
	}
}

static const char *arm64_fact(void *data, const char *name)
{
	return streq(name, "arch") ? "arm64" : fixed_fact(data, name);
}

static void indexes_every_builtin_definition(void **state UNUSED)
{
	open_folders(NULL, NULL);
	for (int arm64 = 0; arm64 <= 1; arm64++) {
		environment.fact = arm64 ? arm64_fact : fixed_fact;
		for (size_t file = 0; file < builtin_file_count; file++) {
			if (ends_with(builtin_files[file].name, ".stpm"))
				check_builtin_macros(file);
			else
				check_builtin_script(file);
		}
	}
}

static void finds_every_indexed_name(void **state)
{
	for (size_t i = 0; i < builtin_definition_count; i++) {
		const struct builtin_definition *at = &builtin_definitions[i];

		start_afresh(state);
		open_folders(NULL, NULL);
		if (at->kind != DEFINES_MACRO)
			assert_non_null(strstr(files_for(at->kind, at->name),
					       builtin_files[at->file].name));
		assert_string_equal(files_for(at->kind, at->name), "");
	}
}

static void searches_folders_in_order(void **state UNUSED)
{
	static const char *const paths[] = {
		"a/linux/f.stp",  "a/6.1.0-9-amd64/x86_64/f.stp",
		"a/6.1.0/f.stp",  "a/6.1/f.stp",
		"a/x86_64/f.stp", "a/f.stp",
		"a/g.stp",	  "b/f.stp",
	};
	const char *expected = "";

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		write_file(paths[i], "function mine() {}");
		expected = arena_printf(&arena, "%s%s ", expected, paths[i]);
	}
	write_file("a/arm64/f.stp", "function mine() {}");
	write_file("a/6.12/f.stp", "function mine() {}");
	open_folders("a", "b");
	assert_string_equal(files_for(DEFINES_FUNCTION, "mine"), expected);
	open_folders("b", "./b");
	assert_string_equal(files_for(DEFINES_FUNCTION, "mine"), "b/f.stp ");
}

static void serves_public_names(void **state UNUSED)
{
	struct near near = { .wanted = "shwon" };

	write_file("c/1.stp", "global shown private hidden private function secret() {}");
	write_file("c/2.stp", "probe zoo.keeper = begin {}");
	write_file("c/3.stp", "probe zebra = begin {}");
	write_file("c/4.stp", "function later() { return $1 }");
	vec_push_in(&arena, &environment.arguments, "1");
	open_folders("c", NULL);
	library_offer(environment.library, DEFINES_GLOBAL, &near);
	assert_non_null(strstr(near_advice(&near), "similar: shown"));
	assert_string_equal(files_for(DEFINES_GLOBAL, "hidden"), "");
	assert_string_equal(files_for(DEFINES_FUNCTION, "secret"), "");
	assert_string_equal(files_for(DEFINES_GLOBAL, "shown"), "c/1.stp ");
	assert_string_equal(files_for(DEFINES_ALIAS, "zo**er"), "c/2.stp ");
	assert_string_equal(files_for(DEFINES_ALIAS, "z*"), "c/3.stp ");
	assert_int_equal(environment.arguments_used, 0);

	const struct script *script = library_next(environment.library, DEFINES_FUNCTION, "later");

	assert_int_equal(environment.arguments_used, 1);
	assert_int_equal(script->functions.items[0]->priority, 1);
}

static void serves_macros(void **state UNUSED)
{
	open_folders(NULL, NULL);
	assert_string_equal(normal_form("probe p { @choose_defined($a, 1) }"),
			    "probe p { @defined($a) ? $a : 1; }");

	write_file("d/m.stpm", "%( 1 == 1 %? @define choose_defined(a, b) %( f(@b) %) %)");
	open_folders("d", NULL);
	assert_string_equal(normal_form("probe p { @choose_defined($a, 1) }"), "probe p { f(1); }");

	const struct script *script = parse("probe p { @choose_defined($a, 1) }");

	assert_ptr_equal(script->probes.items[0]->body->children[0]->span.source, script->source);
}

static void skips_what_is_broken(void **state UNUSED)
{
	write_file("e/bad.stp", "function good() { ) }");
	write_file("e/bad.stpm", "probe p {}");
	write_file("e/good.stp", "function good() {}");
	write_file("e/self.stp", "function good() {} probe p {}");
	write_file("e/wide.stp", "\xff\xfe");
	assert_int_equal(mkfifo("e/pipe.stp", 0600), 0);
	open_folders("e", "missing");
	was_told("WARNING: skipping tapset e/bad.stp: expected an expression, saw ')' at "
		 "e/bad.stp:1:19");
	was_told("only @define");
	was_told("e/wide.stp is encoded as UTF-16");
	was_told("e/pipe.stp is not a regular file");
	was_told("cannot read tapset folder missing");
	parse("function good() {} probe p {}");
	assert_string_equal(files_for(DEFINES_FUNCTION, "good"), "e/good.stp ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parsing_test(indexes_every_builtin_definition),
		parsing_test(finds_every_indexed_name),
		parsing_test(searches_folders_in_order),
		parsing_test(serves_public_names),
		parsing_test(serves_macros),
		parsing_test(skips_what_is_broken),
	};

	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
