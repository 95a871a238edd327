# shellcheck shell=bash
# work.sh SIZE: a workload for the oracle, which starts no process.
descend() {
	local depth=$1
	((depth < 2)) && return "$depth"
	descend $((depth - 1))
	total=$((total + $? + ${#depth}))
}
declare -A seen
total=0
for ((i = 0; i < $1; i++)); do
	descend 4
	printf -v word 'word-%03d' $((i * 37 % 101))
	case $word in
	*[05]) seen[${word^^}]=${word//-/_} ;;
	*) [[ $word =~ ([0-9])7 ]] && seen[$word]=${BASH_REMATCH[1]} ;;
	esac
	eval "last=\${word:5:2}" 2>/dev/null
done
echo "$total ${#seen[@]} ${last-}" {a..c}
