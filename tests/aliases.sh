# shellcheck shell=sh
# For the cases that fire probe aliases. Each says which aliases it answers for, and fails if one of
# them stays silent, unless aliases.txt says why. tapset/aliases-covered holds that to every alias.

# list_aliases PATTERN [EXCEPT]: the built-in aliases whose whole names match one and not the other.
list_aliases() {
	"$SPILE" --dump-probe-aliases | cut -d' ' -f1 | grep -Ex -e "$1" | grep -Evx -e "${2:-}"
}

# excuses STATE [MACHINE]: the patterns in aliases.txt that have a state which matches.
excuses() {
	awk -v state="^($1)\$" -v machine=",${2:-}," '/^[^#]/ && $2 ~ state &&
		($3 == "all" || machine == ",," || index("," $3 ",", machine)) { print $1 }' "$TESTS/aliases.txt"
}

# answers_for PATTERN [EXCEPT]: the case must fire those aliases, and name each in the file `fired`.
answers_for() {
	excuses 'absent|silent' "$MACHINE" >excused
	list_aliases "$@" | grep -Evx -f excused >owed || fail "no alias matches $1"
	: >fired
}

still_owed() { awk 'FILENAME == "fired" { fired[$0]; next } !($0 in fired)' fired owed; }

# fire COMMAND SCRIPT [ARGUMENT...]: runs spile, with one more probe that fills in `fired`.
fire() {
	command_fired=$1 script_fired=$2
	shift 2
	spile -c "$command_fired" -e "$script_fired
		global aliases_fired
		probe $(still_owed | tr '\n' ,) never { aliases_fired[pn()] <<< 1 }
		probe end { foreach (alias in aliases_fired) println(\"fired \", alias) }" "$@"
	sed -n 's/^fired //p' out >>fired
	sed -i '/^fired /d' out
}

all_have_fired() {
	still_owed >silent
	[ ! -s silent ] || fail "these never fired: $(xargs <silent)"
}
