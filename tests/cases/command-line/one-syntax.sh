# on: host
# A target, a command and a duration are given in the same way to every subcommand.
script() { "$expect" -e 'probe end { println(target()) }' "$@"; }
profile() { "$expect" profile --format folded -o profile.txt "$@"; }
record() { "$expect" path record "$@"; }

"$PROGRAMS/stacks" spin 100000 &
busy=$!

for subcommand in script profile record; do
	expect=spile
	for words in "-x $busy -T 50ms" "--pid $busy --duration 0.05" "--pid=$busy -T 50000us"; do
		rm -f profile.txt spile.path
		# shellcheck disable=SC2086
		$subcommand $words
		case $subcommand in
		script) out_is "$busy" ;;
		profile) file_has profile.txt '^stacks;.*;main;spin' ;;
		record) spile path calls --pid "$busy" spile.path ;;
		esac
	done

	rm -f made 'two words'
	$subcommand -c "touch 'two words'"
	check [ -e 'two words' ]
	$subcommand -c 'WORD=yes printenv WORD >made'
	file_is made yes
	$subcommand -c 'echo piped | cat >made'
	file_is made piped

	expect=spile_fails
	$subcommand -x "$busy" -c true
	err_is 'ERROR: -c and -x each name the target, so only one can be given'
	$subcommand --pid twelve
	err_is "ERROR: --pid takes a process ID, not 'twelve'"
	$subcommand -x 2147483647
	err_has 'no such process'
	$subcommand -c true -T 3days
	err_is "ERROR: -T takes a number of seconds, or a time such as 500ms, not '3days'"
	$subcommand -c true --duration 0
	err_is "ERROR: --duration takes a time above 0, not '0'"
	$subcommand --duration
	err_is 'ERROR: --duration needs a value'
	$subcommand --duratoin 1
	err_has 'has no option --duratoin \(similar: duration'
done

# For a script, -p is the last pass and the words after -- are its arguments. Elsewhere they are free.
spile -p 1 -e 'probe begin { println(@1) }' -- -x
out_has '"-x"'

for subcommand in profile record; do
	expect=spile
	$subcommand -p "$busy" -T 0.05s

	# No shell expands these words.
	# shellcheck disable=SC2016
	$subcommand -- printf '[%s]\n' 'a  b' '' "it's" '$HOME' '*' '>x' 'A=1' '#' '~' "\\" "$(printf 'c\nd')"
	# shellcheck disable=SC2016
	out_is '[a  b]' '[]' "[it's]" '[$HOME]' '[*]' '[>x]' '[A=1]' '[#]' '[~]' '[\]' '[c' 'd]'

	expect=spile_fails
	$subcommand -c true -- false
	err_is "ERROR: 'false' would be a command, but -c already names the target"
done

# The command is the target itself, with no shell above it.
spile profile --format folded -o - -- "$PROGRAMS/stacks" spin 100
out_has '^stacks;.*;main;spin'
out_lacks '^sh;'
