/* Calls through a null pointer. */
// build null-call: -fno-optimize-sibling-calls
static int (*volatile nothing)(void);

__attribute__((noinline)) static int dispatch(void)
{
	return nothing() + 1;
}

int main(void)
{
	return dispatch() + 1;
}
