# on: host
# describes PAGE COMMAND...: the page names every option that the command's help does.
describes() {
	page=$1
	shift
	spile "$@" --help
	grep -oE -- '(^|[ |[])--?[A-Za-z][a-z-]*' out | tr -d ' |[' | sort -u >options
	check [ -s options ]
	sed 's/\\-/-/g' "$TESTS/../docs/man/$page" >text
	while read -r option; do
		grep -Eq -e "[ \"]$option([ \"]|$)" text || [ "$option" = --help ] ||
			fail "$page lacks $option, of: spile $*"
	done <options
}

describes spile.1
describes spile.1 doctor
describes spile-probe.1 probe
describes spile-profile.1 profile
describes spile-stacks.1 stacks
describes spile-why.1 why
spile path --help
commands=$(awk '/^  [a-z]/ { print $1 }' out)
for command in $commands; do
	describes spile-path.1 path "$command"
done
