# on: host
# Each of SystemTap 5.6's names works, or is refused with a reason that the manual lists.
manual=$TESTS/../docs/compatibility.md
{
	"$SPILE" --dump-functions | sed 's/^/function /; s/[:(].*//; s/ *$//'
	"$SPILE" --dump-probe-aliases | sed 's/ =.*//; s/^/probe /'
	"$SPILE" --dump-probe-types | sed 's/^/probe /'
	sed -n 's/^@define \([A-Za-z0-9_]*\).*/macro \1/p' "$TESTS"/../tapset/*.stpm
} >known
# shellcheck disable=SC2016
sed -n '/^## Refused/,/^## Options/p' "$manual" | grep '^|' | cut -d'|' -f2 | grep -o '`[^`]*`' | tr -d '`@' >listed

is_listed() {
	while read -r pattern; do
		# shellcheck disable=SC2254
		case $1 in $pattern | $pattern.return) return ;; esac
	done <listed
	fail "the manual does not list $1"
}

grep -v '^#' "$TESTS/cases/compatibility/names.txt" | grep -vxFf known >others
while read -r kind name; do
	point=$(echo "$name" | sed 's/(number)/(1)/g; s/(string)/("a")/g')
	case $kind in
	function) spile_fails -p2 -e "probe begin { $name() }" ;;
	probe)
		"$SPILE" -p2 -e "probe $point {}" >out 2>err && continue
		# The alias exists, and a guest's cases fire it.
		! grep -q 'has no module called' err || continue
		;;
	macro) echo refused >err ;;
	esac
	err_has 'refused|no system call|not a system call'
	is_listed "$name"
done <others
