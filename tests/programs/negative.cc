// Passes a word whose two halves differ, and gets an error number back.
#include <cerrno>

volatile unsigned long word = 0x81828384fffffffb;

namespace disk
{
__attribute__((noipa)) long refuse(unsigned long given)
{
	return given ? -ENOENT : 0;
}
} // namespace disk

int main()
{
	return disk::refuse(word) != -ENOENT;
}
