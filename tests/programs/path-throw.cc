// Throws through frames that have destructors, and prints how many ran.
#include <cstdio>
#include <stdexcept>

static int destroyed;

struct Counted {
	~Counted()
	{
		destroyed++;
	}
};

extern "C" __attribute__((noinline)) void mark(int depth)
{
	Counted counted;

	if (!depth)
		throw std::runtime_error("deep");
	mark(depth - 1);
}

int main()
{
	for (int i = 0; i < 3; i++) {
		try {
			mark(4);
		} catch (const std::exception &error) {
			std::printf("%s %d\n", error.what(), destroyed);
		}
	}
}
