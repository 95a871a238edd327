/* pointers: passes pointers of several types, arrays and references to inspect(), twice. */
struct node {
	long value;
	node *next;
};

struct crate {
	short grid[2][3];
	char label[6];
	node nodes[2];
	long value;
	node *next;
};

static node last = { 3, nullptr }, first = { 2, &last };
static crate box = {
	{ { 1, 2, 3 }, { 4, 5, 6 } }, "crate", { { 7, nullptr }, { 8, &first } }, 9, &last
};

extern "C" __attribute__((noinline)) void inspect(node *list, crate *owner, node *&slot,
						  int (&row)[3], long round)
{
	__asm__ volatile("" ::"r"(list), "r"(owner), "r"(&slot), "r"(row), "r"(round) : "memory");
}

int main()
{
	node *slot = &last;
	int row[3] = { 40, 41, 42 };

	for (long round = 0; round < 2; round++)
		inspect(&first, &box, slot, row, round);
}
