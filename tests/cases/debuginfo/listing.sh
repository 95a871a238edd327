# on: host
# What -l and -L print, and what is said when a probe or a variable cannot be had.
program=$PROGRAMS/values
line() { grep -n "$1" "$TESTS/programs/values.c" | cut -d: -f1; }
at="@$TESTS/programs/values.c"
start="process(\"$program\")"

spile -L "$start.function(\"sw*\").return"
out_is "$start.function(\"swap$at:$(line 'pair swap')\").return \$return:struct pair \$pair:struct pair"
spile -l "$start.function(\"*@values.c:$(line 'line: late')\")"
out_is "$start.function(\"forget$at:$(line 'long forget')\")"
spile -l "$start.function(\"jump\").label(\"*\")"
out_is "$start.function(\"jump$at:$(line 'int jump')\").label(\"done\")"
spile -l "$start.function(\"main\").callee(\"ju*\")"
out_is "$start.function(\"main$at:$(line 'int main')\").callee(\"jump$at:$(line 'int jump')\")"
spile -l "$start.statement(\"forget@values.c+4-6\")"
out_counts 3 'statement[(]"forget@'
spile -l "$start.statement(\"forget@values.c+3\").nearest"
out_is "$start.statement(\"forget$at:$(line 'line: doubled')\").nearest"
# The lines of an inlined function are its own, not its caller's.
spile -l "process(\"$PROGRAMS/copies\").statement(\"main@*:*\")"
out_lacks ':[1-7]?[0-9]"'

script_refused "probe $start.statement(\"forget@values.c+3\") {}" 'no code at line [+]3 .*[+]2, [+]4'
script_refused "probe $start.function(\"forgot\") {}" 'similar: forget'
script_refused "probe $start.function(\"forget@other.c\") {}" 'forget is at .*values.c'
script_refused "probe $start.function(\"forget\").inline {}" 'not inlined anywhere'
script_refused "probe $start.function(\"forget\") { println(\$erly) }" 'similar: .early'
script_refused "probe $start.function(\"forget\") { println(\$return) }" 'only for .return'
script_refused "probe $start.function(\"consume\").return { println(\$return) }" 'returns nothing'
script_refused "probe $start.statement(\"forget@values.c+2\") { println(@entry(1)) }" 'only for'
script_refused "probe $start.function(\"inspect\") { println(\$record->wid) }" 'similar: wide'
script_refused "probe $start.statement(\"lose@values.c:$(line 'line: lost')\") { println(\$brief) }" \
	"optimised out here; it can be read at .*values.c:$(line 'line: brief')"
