#include "sema/refusals.h"

#include "base/base.h"

#define HELPER "it is an undocumented part of one of SystemTap's own tapsets"
#define GONE "the kernel no longer has the function that it probes"
#define TRACEPOINT "the alias is a tracepoint, which has no return"

struct refusal {
	const char *names; /* a glob */
	const char *reason;
};

static const struct refusal functions[] = {
	{ "set_kernel_*", "spile never writes to the kernel's memory" },
	{ "set_user_*", "spile never writes to a traced process" },
	{ "set_*_arg", "spile never changes a function's arguments" },
	{ "set_returnval", "spile never changes a function's result" },
	{ "[mu]delay", "spile never stalls the code that it traces" },
	{ "panic", "spile never stops the kernel" },
	{ "raise", "spile never signals a traced process; system(\"kill ...\") can" },
	{ "printk", "spile does not write to the kernel's log; use printf() or warn()" },
	{ "dump_stack", "spile does not write to the kernel's log; use print_backtrace()" },
	{ "ftrace", "spile does not write to the kernel's trace buffer; use printf()" },
	{ "regparm", "spile reads the arguments of 64-bit code only" },
	{ "python_*_backtrace", "print_ubacktrace() has the frames of Python" },
	{ "*print_java_backtrace", "print_ubacktrace() has the frames of Java" },
	{ "cve_*", "it belongs to patches that change the kernel" },
	{ "cpuid", "BPF cannot run that instruction; cpu() gives the processor's number" },
	{ "umod[ab]*", "a handler has no build IDs or load addresses; use usymdata()" },
	{ "bdev_partno", HELPER },
	{ "container_of_task_rcu", HELPER },
	{ "get_ip", HELPER },
	{ "get_prot", HELPER },
	{ "get_mmap_args", HELPER },
	{ "get_scsi_request", HELPER },
	{ "msg_flags_num2str", HELPER },
	{ "ppos_pos", HELPER },
	{ "proc_from_msg", HELPER },
	{ "qs_time", HELPER },
	{ "stap_NFS_CLIENT", HELPER },
	{ "vers_from_prog", HELPER },
	{ "module_size", "spile builds no kernel module" },
	{},
};

static const struct refusal points[] = {
	{ "*.die(*", "it names a place in the debug info; give the function or the line" },
	{ "*xdp*", "an XDP program takes part in the handling of packets; use netdev.receive" },
	{ "netfilter.[hp][of]*",
	  "spile adds no hook to the firewall; use netfilter.ipv4.pre_routing and its kin" },
	{ "process(*).absolute*", "a uprobe belongs to a file; give the address in that" },
	{ "process*.insn*", "spile path record gives every instruction" },
	{ "stap*", "it probes SystemTap itself" },
	{ "python*",
	  "it needs SystemTap's module in the program; use process.mark, and print_ubacktrace()" },
	{ "java(*",
	  "it needs SystemTap's agent in the program; print_ubacktrace() has the frames of Java" },
	{ "[dt][wp]_kprocess.create", "kprocess.create is the same" },
	{ "nfs.aop.read[_af]*", "nfs.aop.readpage and nfs.aop.readpages are the same" },
	{ "sunrpc.svc.drop.return", TRACEPOINT },
	{ "vfs.remove_from_page_cache.return", TRACEPOINT },
	{ "scsi.ioentry.*", "scsi.ioentry is one place for all" },
	{ "perf.hw_cache.ndoe.*", "it is a misspelling of node" },
	{ "*.fop.aio_*", GONE },
	{ "*.fop.sendfile*", GONE },
	{ "generic.fop.read*", GONE },
	{ "generic.fop.write*", GONE },
	{ "socket.aio_*", GONE },
	{ "socket.readv*", GONE },
	{ "socket.writev*", GONE },
	{ "nfs.proc*.[crw][oer][mai][mdt]*", GONE },
	{ "vfs.__add_to_page_cache*", GONE },
	{ "vfs.block_sync_page*", GONE },
	{},
};

static const char *find(const struct refusal *list, const char *name)
{
	while (list->names && !glob_matches(list->names, name))
		list++;
	return list->reason;
}

const char *refusal_of_function(const char *name)
{
	return find(functions, name);
}

const char *refusal_of_point(const char *point)
{
	return find(points, point);
}
