# shellcheck shell=bash
# Bash completion for spile. Options, examples and probe points all come from spile itself.

# _spile_names POINT: completes a point that ends inside a string, as kernel.function("vfs_ does.
_spile_names() {
	local head=${1%\"*} typed=${1##*\"} name

	case $head in
	*process\( | *library\()
		compgen -f -- "$typed" | while IFS= read -r name; do
			[[ -d $name ]] && echo "$head\"$name/" || echo "$head\"$name\")"
		done
		;;
	*module\()
		sed -n "s/^\(${typed//[^[:alnum:]_]/.}[^ ]*\) .*/$head\"\1\")/p" /proc/modules
		;;
	*)
		"$spile" -w -l "$1*\")" | while IFS= read -r name; do
			name=${name##*"${head##*.}"\"} name=${name%%[\"@]*}
			# A tracepoint is listed after its system, which may be left out.
			[[ $name == "$typed"* ]] || name=${name#*:}
			echo "$head\"$name\")"
		done
		;;
	esac
}

# _spile_components POINT: completes the last component of a point.
_spile_components() {
	local typed=${1##*.} head shape next

	head=${1%"$typed"}
	shape=$(sed 's/("[^"]*")/(string)/g; s/([0-9][0-9a-fx]*)/(number)/g' <<<"$head")
	{ "$spile" --dump-probe-types && "$spile" --dump-probe-aliases; } |
		awk -v shape="$shape" 'substr($1, 1, length(shape)) == shape {
			rest = substr($1, length(shape) + 1)
			sub(/\..*/, ".", rest); sub(/\(string.*/, "(\"", rest); sub(/\(number.*/, "(", rest)
			if (!seen[rest]++) print rest
		}' | while IFS= read -r next; do
		case $next in
		\*) "$spile" -w -l "$1*" ;;
		\**) ;;
		"$typed"*) echo "$head$next" ;;
		esac
	done
}

# _spile_points BEFORE POINT
_spile_points() {
	local quotes=${2//[^\"]/} lister=_spile_components

	((${#quotes} % 2)) && lister=_spile_names
	mapfile -t COMPREPLY < <("$lister" "$2" 2>/dev/null | sort -u)
	COMPREPLY=("${COMPREPLY[@]/#/"$1"}")

	# After a sole match, readline would close the quote of a point or a script that must go on.
	if ((${#COMPREPLY[@]} == 1)) && [[ $1 || ${COMPREPLY[0]} == *[.\(\"/] ]]; then
		COMPREPLY+=("${COMPREPLY[0]} ")
	fi
}

_spile() {
	local spile=$1 word=$2 previous=$3 command=() offered

	case ${COMP_WORDS[1]} in
	probe | profile | doctor) ((COMP_CWORD > 1)) && command=("${COMP_WORDS[1]}") ;;
	path) command=("${COMP_WORDS[@]:1:COMP_CWORD > 2 ? 2 : COMP_CWORD - 1}") ;;
	esac

	case ${command[*]}:$previous:$word in
	:-[lL]:*)
		_spile_points '' "$word"
		return
		;;
	:-e:*)
		[[ $word =~ ^(.*probe\ +([^{]*,\ *)?)([^{,\ ]*)$ ]] &&
			_spile_points "${BASH_REMATCH[1]}" "${BASH_REMATCH[3]}"
		return
		;;
	:-x:* | profile:-[xp]:* | path\ record:-[xp]:*) offered=$(cd /proc && echo [0-9]*) ;;
	:-c:* | profile:-c:* | path\ record:-c:*) offered=$(compgen -c -- "$word") ;;
	*:-r:*) offered=$(ls /lib/modules 2>/dev/null) ;;
	probe:-[aDLV]:[!-]*) offered=$("$spile" probe -F "$word*" 2>/dev/null) ;;
	:--example:*) offered=$("$spile" --example | cut -d' ' -f1) ;;
	path:*) offered=$("$spile" path --help | awk '/^  [a-z]/ { print $1 }') ;;
	*:*:-*)
		offered=$("$spile" "${command[@]}" --help |
			grep -oE -- '(^|[ |[])--?[A-Za-z][a-z-]*' | tr -d ' |[' | sort -u)
		;;
	*) ((COMP_CWORD == 1)) && offered='probe profile path doctor' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}

complete -o default -F _spile spile
