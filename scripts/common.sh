# shellcheck shell=bash
# What the project's scripts share. Sourcing it moves to the top of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Downloads are kept here, for every clone.
cache=${SPILE_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spile-dev}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# packages GROUP...: prints the packages that scripts/packages lists under those groups.
packages() {
	awk -v wanted=" $* " '
		{ sub(/#.*/, "") }
		/^\[/ { group = substr($1, 2, length($1) - 2); next }
		NF && index(wanted, " " group " ") { print $1 }' scripts/packages
}

# Holds the cache's lock until the script ends, so that clones do not fetch over each other.
lock_cache() {
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
}

# Prints the machine's sources.list. If, as after debootstrap, no source is the security archive, which
# alone has Linux 6.12, the one beside the main archive is added.
package_sources() {
	[[ -f /etc/apt/sources.list ]] || return 0
	cat /etc/apt/sources.list
	grep -Eqrs '^[^#]*bookworm-security' /etc/apt/sources.list /etc/apt/sources.list.d ||
		sed -En 's|^(deb .*/debian)/? bookworm .*|\1-security bookworm-security main|p' /etc/apt/sources.list
}

# suite_sources SUITE: prints a sources.list for another suite of Debian, from the machine's own mirror.
suite_sources() {
	local mirror
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Label: Debian' | sed -n 1p)
	[[ $mirror ]] || die "apt has no list of Debian 12's packages: run apt-get update"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main"
}

# private_apt ARCH[/SUITE] PROGRAM ARGUMENT...: runs apt-get or apt-cache for one architecture on
# package lists of our own. It needs no privilege and leaves the machine's package database alone.
private_apt() {
	local arch=${1%/*} lists=$cache/apt/${1/\//-} options=()
	mkdir -p "$lists/partial"
	if [[ $1 == */* ]]; then
		suite_sources "${1#*/}" >"$lists.list"
		options=(-o Dir::Etc::SourceParts=-)
	else
		package_sources >"$lists.list"
	fi
	"$2" -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o Dir::State::Lists="$lists" \
		-o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
		-o Dir::Etc::SourceList="$lists.list" -o APT::Sandbox::User=root -o Acquire::Retries=3 \
		"${options[@]}" "${@:3}"
}

# unpack_packages ARCH[/SUITE] FOLDER PACKAGE...: unpacks exactly those packages, with /bin, /sbin and
# /lib merged into /usr as they are on an installed system.
unpack_packages() {
	local archive=$1 root=$2 downloads file folder
	downloads=$(mktemp -d "$cache/downloads.XXXXXX")
	(cd "$downloads" && private_apt "$archive" apt-get download "${@:3}")
	mkdir -p "$root/usr"
	for file in "$downloads"/*.deb; do
		dpkg-deb --extract "$file" "$root"
	done
	for folder in bin sbin lib; do
		[[ -d $root/$folder ]] || continue
		cp --archive --link --force "$root/$folder" "$root/usr/"
		rm -r "${root:?}/$folder"
	done
	rm -r "$downloads"
}
