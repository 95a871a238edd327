/* Exceptions that pass through probed functions. It prints how many it caught. */
// build throws:
// build throws-O0 on x86_64: -O0
#include <cstdio>

namespace shapes
{

struct Base {
	int sides = 4;
};

struct Square : Base {
	static int made;
	long side = 5;
	long area(const int &scale) const;
};

int Square::made = 3;

__attribute__((noipa)) long Square::area(const int &scale) const
{
	return side * side * scale;
}

} // namespace shapes

__attribute__((noipa)) int risky(int number)
{
	if (number % 2)
		throw number;
	return number * 10;
}

__attribute__((noipa)) int relay(int number)
{
	return risky(number + 2);
}

int main()
{
	int caught = 0;

	for (int i = 0; i < 4; i++) {
		try {
			relay(i);
		} catch (int) {
			caught++;
		}
	}
	risky(8);
	std::fprintf(stderr, "caught %d %ld\n", caught, shapes::Square().area(2));
	return 0;
}
