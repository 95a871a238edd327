# on: host
# inside: host
# A name with parameters picks one overload, with its inlined copies, though GCC's DWARF has no
# mangled name for a static function.
cat >main.cc <<'END'
volatile int sink;
static inline __attribute__((always_inline)) void put(int number) { sink = number; }
static inline __attribute__((always_inline)) void put(long number) { sink = -number; }
void (*volatile pointer)(int) = put;
int main() { put(1); put(2L); pointer(3); }
END
check g++ -g -O0 main.cc -o program
spile -c ./program -e 'probe process.function("put(int)") { println($number) }'
out_is 1 3
