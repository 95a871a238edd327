# on: host
# The page of calls works in a browser. A name and a line of its source would run as markup.
cat >work.c <<'END'
#include <pthread.h>
#include <unistd.h>
volatile int sink;
__attribute__((noipa)) void rare(void) __asm__("\"</script><img src=x onerror=injected=1>\"");
void rare(void) { usleep(100000); sink++; }
__attribute__((noipa)) void handle(int is_odd) {
	if (is_odd) {
		rare(); /* </script><!--<img src=x onerror="injected=1"> */
		sink++;
	} else {
		sink--; /* the usual way */
	}
}
void *serve(void *odd) { for (long i = 0; i < 50; i++) handle(i == (long)odd); return 0; }
int main(void) {
	pthread_t thread;
	pthread_create(&thread, 0, serve, (void *)99);
	serve((void *)20);
	return pthread_join(thread, 0);
}
END
check gcc -g -O0 -pthread work.c -o work
spile path record --time calls -- ./work
spile path calls --format html --function serve -o page.html spile.path
check env PYTHONPATH="$TESTS/cases/profile" python3 -B "$TESTS/cases/path-view/timeline.py" page.html \
	"$BUILD/timeline.png"
