# on: 6.1 6.12 newest arm64
. "$TESTS/aliases.sh"
answers_for 'vm\..*' '.*(oom_kill|_node)'
cat >vm.stp <<'EOF'
@define ours %( if (execname() != "pages") next %)
@define in_mapping %( if (address >> 16 != 0x2000) next %)
global faulting, block, object
probe vm.mmap, vm.munmap { @ours; @in_mapping; printf("%s %x %d\n", name, address, length) }
probe vm.pagefault {
	@ours; @in_mapping
	faulting = 1
	printf("%s %x %d\n", name, address, write_access)
}
probe vm.pagefault.return {
	@ours
	if (faulting)
		printf("minor %d major %d\n", vm_fault_contains(fault_type, VM_FAULT_MINOR),
		       vm_fault_contains(fault_type, VM_FAULT_MAJOR))
	faulting = 0
}
probe vm.write_shared { @ours; @in_mapping; printf("%s %x\n", name, address) }
probe vm.write_shared_copy { @ours; @in_mapping; printf("%s %x %d\n", name, address, zero) }
probe vm.brk { @ours; printf("%s %d %d\n", name, length, address == task_mm_brk()) }
function task_mm_brk() { return (@cast(task_current(), "task_struct")->mm->brk + 4095) & -4096 }

probe vm.kmalloc {
	if (pid() == target() && caller_function == "alloc_bprm") {
		block = ptr
		printdln(" ", "+", name, bytes_req == @cast_sizeof("linux_binprm"), bytes_alloc, gfp_flag_name)
	}
}
probe vm.kfree { if (block && ptr == block) { block = 0; printdln(" ", "+", name, caller_function) } }
probe vm.kmem_cache_alloc {
	if (pid() == target() && caller_function =~ "^(do_)?getname") {
		object = ptr
		printdln(" ", "+", name, bytes_req, bytes_alloc, gfp_flags, gfp_flag_name)
	}
}
probe vm.kmem_cache_free { if (object && ptr == object) { object = 0; printdln(" ", "+", name) } }
probe vm.kmalloc_node, vm.kmem_cache_alloc_node { printdln(" ", "+", name, node, bytes_alloc >= bytes_req) }
EOF
fire "$PROGRAMS/pages" "$(cat vm.stp)"
name_size=$(cat /sys/kernel/slab/names_cache/object_size)
out_has '^brk 20480 1$' '^\+ kmalloc 1 512 GFP_KERNEL\|__GFP_ZERO$' '^\+ kfree (free_bprm|do_execveat_common)' \
	"^\+ kmem_cache_alloc $name_size $name_size 3264 GFP_KERNEL\$" '^\+ kmem_cache_free$'
grep -v -e '^+' -e '^brk' out >faults
file_is faults 'mmap 20000000 12288' 'pagefault 20000000 0' 'minor 1 major 0' \
	'pagefault 20000000 1' 'write_shared 20000000' 'write_shared_copy 20000000 1' 'minor 1 major 0' \
	'pagefault 20001000 1' 'minor 1 major 0' 'munmap 20000000 12288'
all_have_fired
