/* The lexer, preprocessor, parser and printer. Expected trees are written as printed text. */
#include <glob.h>

#include "parsing.h"

typedef const char *const pair[2];

static const char *in_probe(const char *statements)
{
	return arena_printf(&arena, "probe p { %s }", statements);
}

/* Each pair is a text and its normal form; with no second, the text is normal already. */
static void check_scripts(const pair *cases, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_string_equal(normal_form(cases[i][0]), cases[i][1] ?: cases[i][0]);
}

static void check_statements(const pair *cases, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_string_equal(normal_form(in_probe(cases[i][0])),
				    in_probe(cases[i][1] ?: cases[i][0]));
}

static void is_refused(const char *text, const char *why)
{
	if (try_bytes(text, strlen(text)))
		fail_msg("accepted: %.200s", text);
	assert_int_equal(diagnostics.error_count, 1);
	was_told(why);
}

static void set_arguments(const char *const *arguments)
{
	for (; *arguments; arguments++)
		vec_push_in(&arena, &environment.arguments, *arguments);
}

static bool same_tree(const struct node *a, const struct node *b)
{
	if (!a || !b)
		return a == b;
	if (a->kind != b->kind || a->op != b->op || a->number != b->number ||
	    a->count != b->count || !streq(a->text ?: "", b->text ?: ""))
		return false;
	for (u32 i = 0; i < a->count; i++)
		if (!same_tree(a->children[i], b->children[i]))
			return false;
	return true;
}

static const struct node *body_of(const char *script)
{
	return parse(script)->probes.items[0]->body;
}

static void groups_as_systemtap_does(void **state UNUSED)
{
	static const pair cases[] = {
		{ "a||b&&c|d^e&f==g<<i.j+k*l", "a||(b&&(c|(d^(e&(f==(g<<(i.(j+(k*l)))))))))" },
		{ "l*k+j.i<<h<g&e^d|c&&b||a", "(((((((((l*k)+j).i)<<h)<g)&e)^d)|c)&&b)||a" },
		{ "a==b<c", "(a==b)<c" },
		{ "a<b!=c", "(a<b)!=c" },
		{ "a-b-c; a-(b-c); a/b%c", "(a-b)-c; a-((b)-c); (a/b)%c" },
		{ "a>>>b>>c", "(a>>>b)>>c" },
		{ "a?b:c?d:e", "a?b:(c?d:e)" },
		{ "(a?b:c)?d=1:e", "((a?b:c))?(d=1):e" },
		{ "a?b:c=2", "(a?b:c)=2" },
		{ "a=b+=c<<<d", "a=(b+=(c<<<d))" },
		{ "-a*b; -a++; !-a; -(-a)", "(-a)*b; -(a++); !(-a); - -a" },
		{ "!a in b; a==1 in b", "[!a] in b; [a==1] in b" },
		{ "a&c in b; a in b&1", "a&([c] in b); ([a] in b)&1" },
		{ "a.b=~\"x\"&&c", "((a.b)=~\"x\")&&c" },
		{ "&$a->b[1]+1", "(&(($a->b)[1]))+1" },
		{ "++a[1] --b", "a[1]+=1; b-=1" },
		{ "a\n++b", "a++; b" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct node *tree = body_of(in_probe(cases[i][0]));

		if (!same_tree(tree, body_of(in_probe(cases[i][1]))) ||
		    !same_tree(tree, body_of(normal_form(in_probe(cases[i][0])))))
			fail_msg("%s is not %s", cases[i][0], cases[i][1]);
	}
}

static void reads_expressions(void **state UNUSED)
{
	static const pair cases[] = {
		{ "0x1F; 010; 18446744073709551615; - 5; 1.2", "31; 8; -1; -5; 1 . 2;" },
		{ "-9223372036854775808;" },
		{ "\"a\" /* */ \"b\" \"\\x41\\101\\q\\\"\\a\\\n!\"", "\"abAAq\\\"\\007!\";" },
		{ "\"a\\0b\" \"c\"", "\"a\";" },
		{ "a *= b /= c %= d -= e <<= f >>= g &= h ^= i |= j .= k;" },
		{ "[a, *] in b; c[*, 1]; @hist_log(s[1])[2]; @count(x); @lone; f(); g(1, 2);" },
		{ "$a$; $a$$; $$vars; $$parms$$; $a->b$; $a[1]$$; @cast(p, \"t\")->next->if$;" },
		{ "f(x)->a[1][2]; (a + 1)->b; &@var(\"v\")[1]; (x)$; x$y;" },
	};
	const struct node *pretty = body_of(in_probe("$$vars$$"))->children[0]->children[0];

	check_statements(cases, ARRAY_SIZE(cases));
	assert_int_equal(pretty->kind, NODE_PRETTY);
	assert_int_equal(pretty->number, 2);
	assert_int_equal(pretty->children[0]->kind, NODE_CONTEXT);
	assert_string_equal(pretty->children[0]->text, "$vars");
}

static void reads_statements(void **state UNUSED)
{
	static const pair cases[] = {
		{ "a b;; # c\n // d\n /* e */ next break continue",
		  "a; b; next; break; continue;" },
		{ "if (a) b else if (c) ; else { d }", "if (a) b; else if (c) {} else { d; }" },
		{ "while (a) b; for (;;) {} for (i = 0; i < 1; i++) c;" },
		{ "try { a; } catch { b; } try {} catch (m) {} delete a; delete a[1, *];" },
		{ "foreach (k in a) x", "foreach ([k] in a) x;" },
		{ "foreach (v- = k in a) x", "foreach (v = [k] in a-) x;" },
		{ "foreach (v = [j, k+] in a[1, *] limit n + 1) {}" },
		{ "foreach ([k] in a @sum- limit 3) {} foreach ([b] in @hist_log(s)) {}" },
	};
	const struct node *outer = body_of(in_probe("if (a) if (b) c else d"))->children[0];
	const struct node *loop = body_of(in_probe("foreach ([j, k-] in a) x"))->children[0];

	check_statements(cases, ARRAY_SIZE(cases));
	assert_null(outer->children[2]);
	assert_int_equal(loop->number, -2);
	assert_string_equal(loop->children[FOREACH_KEYS + 1]->text, "k");
}

static void reads_definitions(void **state UNUSED)
{
	static const pair cases[] = {
		{ "#!/usr/bin/spile\nglobal a%[10], b = -1; private c = \"x\" private global d%",
		  "global a%[10] global b = -1 private global c = \"x\" private global d%" },
		{ "private function f:long(a:string, b):3 { return a; } function g() { return; }" },
		{ "probe a = b { x; } probe c += d { y; } probe e = f { x; }, { y; }" },
		{ "probe a = b = c {} probe {d,e} = f {}", "probe a, b = c {} probe d, e = f {}" },
		{ "probe a(\"x\").b(-1)?, sys**open!, *.if.return, c*2 if (x), d? if (y) {}" },
		{ "probe {a,b.c}.{d(1),{e,f}!} if (x) {}",
		  "probe a.d(1) if (x), a.e! if (x), a.f! if (x), "
		  "b.c.d(1) if (x), b.c.e! if (x), b.c.f! if (x) {}" },
	};

	check_scripts(cases, ARRAY_SIZE(cases));
}

static void keeps_doc_comments(void **state UNUSED)
{
	const struct script *script = parse("/**\n * One.\n *\n *   Two.\n */\nfunction f() {}\n"
					    "/* Not one. */ function g() {}\n"
					    "/** An alias. */ probe a = b {} /**/ probe c = d {}");

	assert_string_equal(script->functions.items[0]->doc, "One.\n\n  Two.");
	assert_null(script->functions.items[1]->doc);
	assert_string_equal(script->aliases.items[0]->doc, "An alias.");
	assert_null(script->aliases.items[1]->doc);
}

static void pastes_arguments(void **state UNUSED)
{
	static const pair cases[] = {
		{ "probe $1, timer.$2($3), a.$2*, f(@2 \"@\" @3) {}",
		  "probe k.f(\"x\"), timer.ms(5), a.ms*, f(\"ms@5\") {}" },
		{ "probe p { $2(1); $2_x; $4 * 3; @1; $#; @# }",
		  "probe p { ms(1); ms_x; 1 + 2 * 3; \"k.f(\\\"x\\\")\"; 5; \"5\"; }" },
		{ "@define m %( $3 %) probe p { @m %( $# > 5 %? $6 %) }", "probe p { 5; }" },
	};

	set_arguments((const char *[]){ "k.f(\"x\")", "ms", "5", "1+2", "it's", NULL });
	parse("probe p { $2 @4 }");
	assert_int_equal(environment.arguments_used, 0xa);
	check_scripts(cases, ARRAY_SIZE(cases));
	is_refused("probe p { $6 }", "$6 is out of range: 5 were given at t:1:11");
	is_refused("probe p { $5 }", "@5 is its value as a string");
}

static void expands_macros(void **state UNUSED)
{
	static const pair cases[] = {
		{ "@define add(a, b) %( (@a + @b) %) @add(f(1, 2), @add([3, 4] in x, 5))",
		  "f(1, 2) + (([3, 4] in x) + 5);" },
		{ "@define a %( @b %) @define b %( f %) @a(1)", "f(1);" },
		{ "@define x %( 1 %) @define f(x) %( @x %) @f(@x + 2) @f() y", "1 + 2; y;" },
		{ "@define m %( %( arch == \"arm64\" %? 1 %: 2 %) %) @m", "2;" },
		{ "%( 1 == 2 %? @define m %( 1 %) %: @define m %( 2 %) %) @m", "2;" },
		{ "%( 1 == 2 %? %{ c(\"%)\"); %} ' %( x %? %: %) %: a %)", "a;" },
	};

	check_statements(cases, ARRAY_SIZE(cases));
}

static void decides_conditions(void **state UNUSED)
{
	static const pair cases[] = {
		{ "kernel_v >= \"5.10\"", "kernel_v >= \"6.10\"" },
		{ "kernel_v < \"10.0\"", "kernel_v <= \"6.0.99\"" },
		{ "kernel_vr == \"6.1*amd64\"", "kernel_vr != \"6.*\"" },
		{ "systemtap_v > \"1.4\"", "systemtap_v < \"4.8\"" },
		{ "arch == \"x86*\"", "arch != \"x86_64\"" },
		{ "runtime != \"bpf\"", "systemtap_privilege == \"stapusr\"" },
		{ "guru_mode == 0", "guru_mode == 1" },
		{ "CONFIG_SMP == \"[ym]\"", "CONFIG_NONE != \"\"" },
		{ "CONFIG_HZ > 99", "CONFIG_NONE > 0" },
		{ "CONFIG_SMP == CONFIG_MODULES", "CONFIG_SMP == CONFIG_NONE" },
		{ "\"a\" < \"b\"", "\"ab\" == \"a*\"" },
		{ "-1 < 0x1", "10 < 9" },
		{ "1 == 1 || 1 == 2 && 1 == 3", "1 == 2 && 1 == 1 || 1 == 3" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text =
			arena_printf(&arena, "%%( %s %%? a %%: b %%) %%( %s %%? c %%: d %%)",
				     cases[i][0], cases[i][1]);

		if (!streq(normal_form(in_probe(text)), in_probe("a; d;")))
			fail_msg("%s", text);
	}
}

static void takes_pasted_text(void **state UNUSED)
{
	static const char utf16[] = "\xff\xfep\0r\0", unmarked[] = "p\0r\0", binary[] = "\177ELF\0";

	assert_string_equal(normal_form("\xef\xbb\xbf# a\r\nprobe\xc2\xa0p { # b\r"
					"\xe2\x80\x8bx\xe3\x80\x80= \"\xc2\xa0\" // \xe9\n}"),
			    in_probe("x = \"\xc2\xa0\";"));
	is_refused("\xef\xbb\xbfprobe p {\r\n\r\xc2\xa0)", "t:3:2");
	is_refused("probe p { \xe2\x80\x9cx\xe2\x80\x9d }", "typographic quote");
	is_refused("probe p { a \xe2\x80\x93 b }", "typographic dash");
	is_refused("probe p { \xa0 }", "not UTF-8");
	assert_null(try_bytes(utf16, sizeof(utf16) - 1));
	was_told("UTF-16");
	assert_null(try_bytes(unmarked, sizeof(unmarked) - 1));
	was_told("UTF-16");
	assert_null(try_bytes(binary, sizeof(binary) - 1));
	was_told("not a text file");
}

static void names_cause_and_place(void **state UNUSED)
{
	static const pair cases[] = {
		{ "probe begin { if (1 }", "expected ')', saw '}' at t:1:21" },
		{ "probe p {\n  x = 09 }",
		  "invalid number '09' at t:2:7\n      x = 09 }\n          ^~\n" },
		{ "probe p { 18446744073709551616 }", "out of range" },
		{ "probe p { \"a\n\" }", "no closing quote on its line at t:1:11" },
		{ "probe p { /* }", "no closing */ at t:1:11" },
		{ "probe p { x = 'a' }", "double quotes" },
		{ "probe p { if (a) { b }", "this { has no closing } at t:1:9" },
		{ "probe p { a\nprobe q {}", "saw the keyword 'probe' at t:2:1" },
		{ "probe p { x = }", "expected an expression, saw '}'" },
		{ "probe p { limit = 1 }", "the keyword 'limit'" },
		{ "probe p { return 1 }", "'return' outside a function" },
		{ "probe p { a =~ b }", "literal string" },
		{ "probe p { $a$$$ }", "$ or $$" },
		{ "probe p { foreach (k+ in a-) x }", "only one thing at t:1:27" },
		{ "probe p { foreach (k in a @sum) x }", "'+' or '-'" },
		{ "probe p", "saw the end of the script" },
		{ "probe {a?,b}.c {}", "last component" },
		{ "probe {a if (x)} if (y) {}", "already has a condition" },
		{ "probe a? = b {}", "an alias's name" },
		{ "global a[0]", "array size out of range" },
		{ "global a[2] = 1", "only a scalar" },
		{ "function f:int() {}", "'long' or 'string'" },
		{ "x = 1", "expected 'probe'" },
		{ "%( 1 == 1 %? probe p {}", "no closing %) at t:1:1" },
		{ "%( 1 == 2 %? probe p {}", "no closing %) at t:1:1" },
		{ "%( 1 == 1 %? %: %: %)", "expected '%)'" },
		{ "%)", "has no %( before it" },
		{ "%( os == \"x\" %? %)", "cannot test 'os'" },
		{ "%( 1 == \"1\" %? %)", "a string with a number" },
		{ "%( arch < \"x\" %? %)", "== or !=" },
		{ "%( kernel_v < \"6.*\" %? %)", "wildcard" },
		{ "@define a %( 1", "no closing %)" },
		{ "@define a %( %) @define a %( %)", "already defined at t:1:25" },
		{ "@define a(x, x) %( %)", "named twice" },
		{ "@define a(x) %( %) @a(1, 2)", "takes 1 argument, not 2" },
		{ "@define a(x) %( %) @a(1", "no closing )" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		is_refused(cases[i][0], cases[i][1]);
}

/* The five parts, with the second and the fourth each @count times. */
static const char *repeated(const char *const parts[5], size_t count)
{
	AUTO_TEXT struct text text = {};

	for (int part = 0; part < 5; part++)
		for (size_t i = 0; i < (part % 2 ? count : 1); i++)
			text_add_string(&text, parts[part]);
	return arena_strdup(&arena, text_string(&text));
}

static void limits_nesting(void **state UNUSED)
{
	static const char *const shapes[][5] = {
		{ "probe p {", "(", "1", ")", "}" },
		{ "probe p {", "{", "", "}", "}" },
		{ "probe p { 1", "+1", "", "", "}" },
		{ "probe p {", "1-(", "1", ")", "}" },
		{ "probe p {", "! ", "a", "", "}" },
		{ "probe p {", "a=", "1", "", "}" },
		{ "probe p {", "a?b:", "c", "", "}" },
		{ "probe p {", "f(", "", ")", "}" },
		{ "probe p { $a", "->b", "", "", "}" },
		{ "probe p {", "if (a) b else ", "c", "", "}" },
		{ "probe ", "{", "a", "}", "{}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		normal_form(repeated(shapes[i], NESTING_LIMIT - 10));
		is_refused(repeated(shapes[i], 50000), "nests more than 2000 deep");
	}
}

static void limits_growth(void **state UNUSED)
{
	static const char *const braces[] = { "probe a", ".{b,c}", "", "", "{}" };
	static const char *const dots[] = { "probe a", ".b", "", "", "{}" };
	static const char *const strings[] = { "@define s %( \"", "12345678", "\" %) probe p {",
					       "@s ", "}" };
	static const char *const docs[] = { "@define f %( ; /**", "12345678",
					    "*/ function f() {} %)", "@f ", "" };
	AUTO_FREE char *huge = xcalloc(SCRIPT_SIZE_LIMIT + 1, 1);

	is_refused("@define a %( @a %) @a", "macros nest more than 200 deep");
	is_refused("@define a(x) %( @a(@x) @a(@x) %) @a(1)", "macros nest");
	is_refused("@define a(x) %( @a(@x @x) %) @a(1)", "more than 2000000 tokens");
	is_refused(repeated(strings, 2000), "limit on a script's size");
	is_refused(repeated(docs, 2000), "limit on a script's size");
	is_refused(repeated(braces, 30), "more than 100000 probe points");
	is_refused(repeated(dots, 32), "more than 32 components");
	assert_null(try_bytes(huge, SCRIPT_SIZE_LIMIT + 1));
	was_told("16 MiB");
}

/* Each of an example's arguments is a number or a name; one of the mixtures must parse. */
static bool parses_with_some_arguments(const char *text)
{
	for (unsigned mixture = 0; mixture < 64; mixture++) {
		environment.arguments.count = 0;
		for (unsigned i = 0; i < 6; i++)
			vec_push_in(&arena, &environment.arguments, mixture >> i & 1 ? "a" : "1");
		if (try_bytes(text, strlen(text)))
			return true;
	}
	return false;
}

static void parses_systemtaps_examples(void **state UNUSED)
{
	CLEANUP(globfree) glob_t found = {};
	size_t parsed = 0;

	glob("/usr/share/systemtap/examples/*/*.stp", 0, NULL, &found);
	glob("/usr/share/systemtap/examples/*/*/*.stp", GLOB_APPEND, NULL, &found);
	if (!found.gl_pathc) {
		print_message("the package systemtap-doc is not installed\n");
		skip();
	}
	assert_true(library_open(&environment, &(struct names){}));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		AUTO_TEXT struct text text = {};
		struct error error;

		/* This one is a form to fill in, with `...` for its handler. */
		if (ends_with(path, "-template.stp"))
			continue;
		assert_true(file_read(path, &text, &error));
		if (parses_with_some_arguments(text_string(&text)))
			parsed += normal_form(text_string(&text)) != NULL;
		else if (!strstr(text_string(&messages), "embedded C"))
			fail_msg("%s: %s", path, text_string(&messages));
	}
	print_message("%zu of %zu examples parse\n", parsed, found.gl_pathc);
	assert_true(parsed > found.gl_pathc / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parsing_test(groups_as_systemtap_does),
		parsing_test(reads_expressions),
		parsing_test(reads_statements),
		parsing_test(reads_definitions),
		parsing_test(keeps_doc_comments),
		parsing_test(pastes_arguments),
		parsing_test(expands_macros),
		parsing_test(decides_conditions),
		parsing_test(takes_pasted_text),
		parsing_test(names_cause_and_place),
		parsing_test(limits_nesting),
		parsing_test(limits_growth),
		parsing_test(parses_systemtaps_examples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
