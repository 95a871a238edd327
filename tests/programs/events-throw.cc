/* Exits with 0 if an exception gets through risky::halve(), which also returns twice. */
#include <stdexcept>

namespace risky
{
__attribute__((noipa)) int halve(int number)
{
	if (number % 2)
		throw std::invalid_argument("odd");
	return number / 2;
}
} // namespace risky

int main()
{
	int sum = risky::halve(4) + risky::halve(10);

	try {
		risky::halve(sum);
	} catch (const std::invalid_argument &) {
		return 0;
	}
	return 1;
}
