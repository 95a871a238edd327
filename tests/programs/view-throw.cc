// An exception that passes through two frames, three times.
namespace shop
{
volatile int sink;

__attribute__((noipa)) void thrower(int a, int b)
{
	throw a + b;
}

__attribute__((noipa)) void middle()
{
	thrower(1, 2);
	sink = 1;
}

__attribute__((noipa)) void after()
{
	sink = 2;
}

__attribute__((noipa)) void catcher()
{
	try {
		middle();
	} catch (int) {
		after();
	}
	sink = 3;
}
} // namespace shop

int main()
{
	for (int i = 0; i < 3; i++) {
		shop::catcher();
		shop::after();
	}
	return 0;
}
