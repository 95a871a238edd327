# on: 6.1 6.12 newest arm64
spile -c "$PROGRAMS/portrait" -e '
global ticks, fast, user, clock, faults
probe timer.profile { if (pid() == target()) { ticks++; user += user_mode() } }
probe timer.profile.freq.hz(1000) { if (pid() == target()) fast++ }
probe perf.sw.cpu_clock.sample(4000000).process { clock++ }
probe perf.type(1).config(2).sample(1).process { faults++ }
probe end { printdln(" ", ticks >= 5, user > 0, fast > ticks, clock >= 5, faults >= 20) }'
out_is '1 1 1 1 1'

# The emulator has no hardware counters.
[ "$ARCH" = x86_64 ] || exit 0
spile_fails -e 'probe perf.hw.instructions { next }'
err_has 'perf.hw.instructions'
