// Calls leaf() through C++ functions, and through one with the name that Rust would give it.
static volatile int sink;

extern "C" __attribute__((noipa)) void leaf()
{
	sink = 1;
}

void from_rust() __asm__("_ZN4demo6engine5start17h0123456789abcdefE");

__attribute__((noipa)) void from_rust()
{
	leaf();
	sink = 2;
}

namespace shapes
{
template <typename T> struct Box {
	__attribute__((noipa)) void open(T value)
	{
		from_rust();
		sink = value;
	}
};
} // namespace shapes

int main()
{
	shapes::Box<int>().open(3);
}
