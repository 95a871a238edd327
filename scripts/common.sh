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

# Words that name this system, such as "bookworm debian" or "rocky rhel centos fedora".
# shellcheck source=/dev/null
system_names=$(. "${SPILE_OS_RELEASE:-/etc/os-release}" && echo "${VERSION_CODENAME:-} ${ID:-} ${ID_LIKE:-}")

# packages GROUP...: prints the packages that scripts/packages lists under those groups for this system.
packages() {
	awk -v wanted=" $* " -v names=" $system_names " '
		{ sub(/#.*/, "") }
		/^\[/ { gsub(/[][]/, ""); group = $1; only = $2 ? $2 : "debian"; next }
		NF && index(wanted, " " group " ") && index(names, " " only " ") { print $1 }' scripts/packages
}

# Holds the cache's lock until the script ends, so that clones do not fetch over each other.
lock_cache() {
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
}

# suite_sources TYPE SUITE: prints a sources.list for a suite of Debian, from the machine's own mirror. The
# security archive is taken to be beside that.
suite_sources() {
	local mirror line="$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ $mirror ]] || die "apt has no list of Debian's packages: run apt-get update"
	echo "$line $mirror $2 main"
	[[ $2 == *-* ]] || echo "$line ${mirror%/}-security $2-security main"
}

# private_apt ARCH[/SUITE] PROGRAM ARGUMENT...: runs apt-get or apt-cache for one architecture, or for "source",
# on package lists of our own. It needs no privilege and leaves the machine's package database alone.
private_apt() {
	local arch=${1%/*} suite=${system_names%% *} type=deb lists
	[[ $1 != */* ]] || suite=${1#*/}
	lists=$cache/apt/$arch-$suite
	[[ $arch != source ]] || type=deb-src arch=amd64
	mkdir -p "$lists/partial"
	suite_sources $type "$suite" >"$lists.list"
	"$2" -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o Dir::State::Lists="$lists" \
		-o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
		-o Dir::Etc::SourceList="$lists.list" -o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root \
		-o Acquire::Retries=3 "${@:3}"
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

# make_sysroot x86_64|aarch64: unpacks static libraries into the folder "$cache/sysroot-ARCH". Installing another
# architecture's beside the machine's own fails whenever the two differ in version. They are Debian 12's, since
# the static elfutils of Debian 13 lacks some of its own functions.
make_sysroot() (
	sysroot=$cache/sysroot-$1
	archive=amd64/bookworm
	[[ $1 == x86_64 ]] || archive=arm64/bookworm
	lock_cache
	mapfile -t wanted < <(packages sysroot)
	[[ -f $sysroot/packages && $(<"$sysroot/packages") == "${wanted[*]}" ]] && return
	echo "Unpacking libraries into $sysroot"
	private_apt $archive apt-get update
	unpack_packages $archive "$sysroot" "${wanted[@]}"
	# The packages of the shared libraries are absent, so links to them lead nowhere.
	find "$sysroot/usr/lib" -name '*.so' -type l -delete
	printf "[constants]\narch = '%s'\nsysroot = '%s'\n" "$1" "$sysroot" >"$sysroot/sysroot.ini"
	echo "${wanted[*]}" >"$sysroot/packages"
)
