# on: host
# inside: host
# C++'s strings, sequences and options show what they hold, with each compiler and library.
cat >main.cc <<'END'
#include <array>
#include <cmath>
#include <deque>
#include <forward_list>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
using namespace std;

enum class colour : signed char { red = -1, green };
struct point { int x; float y; };
struct order { string name; const string *note; vector<int> items; optional<int> rank; colour tint; };
struct alignas(32) wide { char c; };
struct tree { int n; vector<tree> left, right; };

template <class T> [[gnu::noinline]] void show(const T &value) { asm volatile("" ::"r"(&value) : "memory"); }
[[gnu::noinline]] void name(const string &s, string_view view, const char *c) { asm volatile("" ::"r"(&s), "r"(&view), "r"(c) : "memory"); }

int main()
{
	int row[] = { 1, 2, 3 };
	deque<int> turned;
	string note = "fragile";

	for (int i = 0; i < 1030; i++)
		turned.push_back(i);
	while (turned.size() > 9)
		turned.pop_front();

	show(string());
	show(string("a\0\"b\n", 5));
	show(string(30, 'x'));
	show(string_view("abcdef", 3));
	show(vector<int>{});
	show(vector<string>{ "one", "two" });
	show(vector<vector<short>>{ { 1 }, {}, { -2, 3 } });
	show(vector<bool>{ true, false, true });
	show(vector<long>(65));
	show(vector<point>{ { 1, 0.1f }, { 2, -2 } });
	show(vector<double>{ 0, -0.0, 1.5, 0.9999999, 1e18, 0x1.8p-30, 0x1p70, 0x1p-1074, -INFINITY, NAN });
	show(array<int, 2>{ 7, 8 });
	show(array<int, 0>{});
	show(span<int>(row, 2));
	show(span<int, 3>(row));
	show(initializer_list<int>{ 4, 5 });
	show(turned);
	show(list<int>{ 1, 2 });
	show(list<wide>{ { 'w' } });
	show(forward_list<string>{ "a", "b" });
	show(optional<string>("here"));
	show(optional<int>());
	show(order{ "desk", &note, { 1, 2 }, 3, colour::red });
	show(order{ "lamp", nullptr, {}, {}, colour(5) });
	show(tree{ 1, { { 2, {}, {} } }, {} });
	name(string(40, 'n'), string_view("viewed", 4), "plain");
}
END
cat >expected <<END
""
"a\0\"b\n"
"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
"abc"
[]
["one", "two"]
[[1], [], [-2, 3]]
[true, false, true]
[$(printf '0, %.0s' $(seq 64))...]
[{.x=1, .y=0.1}, {.x=2, .y=-2}]
[0, -0, 1.5, 1, 1000000000000000000, 0x1.8p-30, 0x1p+70, 0x0.0000000000001p-1022, -inf, nan]
[7, 8]
[]
[1, 2]
[1, 2, 3]
[4, 5]
[1021, 1022, 1023, 1024, 1025, 1026, 1027, 1028, 1029]
[1, 2]
[{.c='w'}]
["a", "b"]
"here"
nullopt
{.name="desk", .note="fragile", .items=[1, 2], .rank=3, .tint=red}
{.name="lamp", .note=0x0, .items=[], .rank=nullopt, .tint=5}
{.n=1, .left=[{.n=2, .left=[], .right=[]}], .right=[]}
nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn view plain
END

for compiler in g++ 'g++ -D_GLIBCXX_USE_CXX11_ABI=0' clang++ 'clang++ -stdlib=libc++'; do
	# shellcheck disable=SC2086
	check $compiler -std=c++20 -g -O0 main.cc -o main
	spile -c ./main -e 'probe process.function("show") { println($value$$) }
		probe process.function("name") { println(@text($s), " ", @text($view), " ", @text($c)) }'
	diff -u expected out >&2 || fail "with $compiler"
	err_is
done

# One level leaves a member's sequence closed. A text is cut at a NUL, and that is told.
spile -c ./main -e 'probe process.function("show<order>") { println($value$) }'
out_has '^\{.name="desk", .note="fragile", .items=\[\.\.\.\], .rank=3, .tint=red\}$'
spile -c ./main -e 'probe process.function("show<std::__1::basic_string<*") { println(@text($value)) }'
out_is '' a xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
err_has 'cut 1 string'
script_refused 'probe process("./main").function("show<order>") { println(@text($value)) }' \
	"@text needs a string.* not 'struct order"
