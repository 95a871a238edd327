# on: newest [6.1 arm64]
# The error for a function or a member of an older kernel names what has replaced it.
tables=$TESTS/../src/provider
wrapper=__x64_sys_ open=open
[ "$ARCH" = aarch64 ] && wrapper=__arm64_sys_ open=openat

cat >script <<'END'
probe kprobe.function("sys_open"), kprobe.function("SyS_read"), kprobe.function("sys_newuname"),
      kprobe.function("do_fork").return, kprobe.function("__vfs_read"), kprobe.function("__kmalloc") { next }
probe kprobe.function("vfs_write") { println($file->f_dentry) }
probe begin { println(@cast(0, "struct bio")->bi_size) }
probe begin { println(@cast(0, "struct task_struct")->state) }
probe begin { println(@cast(0, "struct sock")->sk_state) }
END
spile_fails -p4 script
err_has "^  probe syscall.$open, which" "^  probe syscall.read, .* now ${wrapper}read," \
	"^  probe syscall.uname, .* now ${wrapper}newuname," 'has kernel_clone in its place' 'has vfs_read in its place'
grep -q ' __kmalloc$' /proc/kallsyms || err_has 'has __kmalloc_noprof in its place'

spile_fails -p4 -e "$(tail -n 4 script)"
err_has 'in its place there is ->f_path->dentry$' 'it is in a nested struct: ->bi_iter->bi_size$' \
	'there is ->__state$' 'there is ->__sk_common->skc_state$'

# For each row of the tables, this kernel has the old name or one of the new ones.
sed -n 's/^RENAMED(\(.*\), "\(.*\)")$/\1 \2/p' "$tables/code/renamed.def" >rows
check [ "$(wc -l <rows)" = "$(grep -c '^RENAMED' "$tables/code/renamed.def")" ]
grep -i ' t ' /proc/kallsyms | cut -d' ' -f3 | cut -d. -f1 >functions
tr ' ' '\n' <rows | sed 'p; s/$/_noprof/' >wanted
awk 'FILENAME == "wanted" { wanted[$0] } FILENAME == "functions" && $0 in wanted { has[$0] }
	FILENAME == "rows" { for (i = 1; i <= NF; i++) if ($i in has || ($i "_noprof") in has) next; print }' \
	wanted functions rows >stale
[ ! -s stale ] || fail "no function of these rows exists: $(cat stale)"

sed -n 's/^MOVED(\(.*\), \(.*\), .*/probe begin { println(\&@cast(0, "struct \1")->\2) }/p' \
	"$tables/place/moved.def" >script
spile_fails -p4 script
check [ "$(grep -c 'unable to find member' err)" -gt 30 ]
file_counts err "$(grep -c 'unable to find member' err)" '^  in its place there is ->'
