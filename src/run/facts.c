#include "run/facts.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "run/confinement.h"
#include "run/peek.h"
#include "sys/kallsyms.h"
#include "sys/kconfig.h"
#include "sys/kprobe.h"
#include "sys/perf.h"

void facts_init(struct facts *facts, struct resolver *resolver, bool guru_mode)
{
	struct utsname system = {};

	uname(&system);
	*facts = (struct facts){
		.resolver = resolver,
		.guru_mode = guru_mode,
		.release = arena_strdup(resolver->arena, resolver->release ?: system.release),
	};
	resolver->name = resolver->name ?: arena_printf(resolver->arena, "spile_%d", getpid());
}

static const char *config_option(struct facts *facts, const char *name)
{
	const struct resolver *resolver = facts->resolver;

	if (!facts->config)
		facts->config = kconfig_read(resolver->arena, resolver->sysroot, facts->release,
					     !resolver->release && !resolver->sysroot);
	if (!facts->config) {
		report_warning_to(
			resolver->diagnostics,
			"the kernel's configuration is in neither /boot nor /proc/config.gz, so "
			"%s and its kin count as unset",
			name);
		facts->config = "";
	}
	return kconfig_value(resolver->arena, facts->config, name);
}

const char *facts_of_system(void *data, const char *name)
{
	static const char *const fixed[][2] = {
#ifdef __aarch64__
		{ "arch", "arm64" },
#else
		{ "arch", "x86_64" },
#endif
		{ "systemtap_v", "5.6" },
		{ "runtime", "kernel" },
		{ "systemtap_privilege", "stapdev" },
	};
	struct facts *facts = data;

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (streq(name, fixed[i][0]))
			return fixed[i][1];
	if (streq(name, "kernel_vr"))
		return facts->release;
	if (streq(name, "kernel_v"))
		return arena_strndup(facts->resolver->arena, facts->release,
				     strcspn(facts->release, "-"));
	if (streq(name, "has_kprobes"))
		return facts->resolver->release || kprobe_is_supported(&(struct error){}) ? "1" :
											    "0";
	if (streq(name, "has_privilege"))
		return facts->resolver->lacks_privilege ? "0" : "1";
	if (streq(name, "guru_mode"))
		return facts->guru_mode ? "1" : "0";
	if (streq(name, "module_name"))
		return facts->resolver->name;
	if (streq(name, "remote"))
		return getenv("SPILE_REMOTE");
	return starts_with(name, "CONFIG_") ? config_option(facts, name) : NULL;
}

/* A zone's name is given as its bytes, of which none has more than eight. */
static s64 time_zone(enum session_fact fact)
{
	time_t now = time(NULL);
	struct tm local = {};
	s64 word = 0;

	tzset();
	localtime_r(&now, &local);
	if (fact == SESSION_ZONE_OFFSET)
		return local.tm_gmtoff;
	if (local.tm_zone)
		memcpy(&word, local.tm_zone, strnlen(local.tm_zone, sizeof(word)));
	return word;
}

/* All zeros if it cannot be known, as when a script is only checked and not run. */
static const struct own_pid *own_pid(struct resolver *resolver)
{
	struct own_pid *pid = resolver_state(resolver, "own pid", sizeof(*pid), NULL);

	if (!pid->address && !resolver->release && !peek_own_pid(resolver, pid))
		*pid = (struct own_pid){};
	return pid;
}

/* How many pid namespaces lie outside spile's. Usually the inode shows that there are none. */
static s64 pid_level(struct resolver *resolver)
{
	const ino_t initial_namespace = 0xeffffffc;
	ino_t *inode = resolver_state(resolver, "pid namespace", sizeof(*inode), NULL);
	struct stat status;

	if (!*inode && stat("/proc/self/ns/pid", &status) == 0)
		*inode = status.st_ino;
	return *inode == initial_namespace || resolver->lacks_privilege ? 0 :
									  own_pid(resolver)->level;
}

/* 0 if the running kernel does not list it. */
static s64 symbol_address(const struct resolver *resolver, const char *name)
{
	struct error ignored;
	struct kallsyms *kallsyms = resolver->release ? NULL : kallsyms_running(&ignored);
	const struct kernel_symbol *symbol = kallsyms ? kallsyms_find(kallsyms, name) : NULL;

	return symbol ? (s64)symbol->address : 0;
}

static s64 count_nodes(void)
{
	glob_t found = {};

	glob("/sys/devices/system/node/node[0-9]*", GLOB_NOSORT, NULL, &found);

	s64 count = (s64)found.gl_pathc;

	globfree(&found);
	return count;
}

/* The rate of the counter that the kernel's get_cycles() reads. */
static s64 cycles_per_ms(void)
{
	static u64 rate;

#ifdef __aarch64__
	__asm__("mrs %0, cntfrq_el0" : "=r"(rate));
	return (s64)rate / 1000;
#else
	/* The kernel does not export it. An interrupted pair of readings is taken again. */
	u64 times[2], cycles[2];

	for (int i = 0; i < 2 && !rate; i++) {
		usleep(i * 10000);
		for (u64 tolerance = 2000, delay = UINT64_MAX; delay > tolerance; tolerance *= 2) {
			times[i] = monotonic_ns();
			cycles[i] = __builtin_ia32_rdtsc();
			delay = monotonic_ns() - times[i];
		}
		if (i)
			rate = (cycles[1] - cycles[0]) * 1000000 / (times[1] - times[0]);
	}
	return (s64)rate;
#endif
}

s64 facts_of_session(struct resolver *resolver, enum session_fact fact, const char *argument)
{
	switch (fact) {
	case SESSION_TARGET:
		return resolver->target;
	case SESSION_OWN_UID:
		return getuid();
	case SESSION_OWN_PID:
		return getpid();
	case SESSION_OWN_PID_STRUCT:
		return (s64)own_pid(resolver)->address;
	case SESSION_PID_LEVEL:
		return pid_level(resolver);
	case SESSION_CGROUP ... SESSION_USER_NAMESPACE:
		return confinement_fact(resolver, fact);
	case SESSION_REGISTERS_OFFSET:
		return (s64)peek_registers_offset(resolver);
	case SESSION_SYMBOL:
		return symbol_address(resolver, argument);
	case SESSION_CPU_OFFSETS:
		return (s64)per_cpu_offsets(resolver);
	case SESSION_CPUS_POSSIBLE:
		return get_nprocs_conf();
	case SESSION_NODES:
		return count_nodes();
	case SESSION_PAGE_SIZE:
		return getpagesize();
	case SESSION_TICK_RATE:
		return (s64)perf_tick_rate();
	case SESSION_CYCLES_PER_MS:
		return cycles_per_ms();
	case SESSION_ZONE_OFFSET:
	case SESSION_ZONE_NAME:
		return time_zone(fact);
	default:
		BUG("@session(\"%s\") has no value", session_facts[fact].name);
	}
}
