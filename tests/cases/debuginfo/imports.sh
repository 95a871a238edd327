# on: host
# inside: host
# The code of a library sees the globals that it uses and that another file defines.
echo 'extern long setting; long look(void) { return setting; }' >library.c
echo 'long setting = 31; long look(void); int main(void) { setting++; return look() != 32; }' >main.c
check cc -g -O2 -shared -fPIC -o liblook.so library.c
check cc -o program main.c "$PWD/liblook.so"
spile -c ./program -e 'probe process("./liblook.so").function("look") { println($setting) }'
out_is 32
