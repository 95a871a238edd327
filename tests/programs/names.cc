// Calls C++ functions with every kind of name, each with a number of its own, which it notes.
// build names:
// build names-O0: -O0
// build names-symbols: -g0
// build names-clang with clang: -O1
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

static volatile int noted;

extern "C" KEEP void note(int number)
{
	noted = number;
}

/* The store keeps the call from being a jump, so that the caller is on the stack. */
#define NOTE(number) (note(number), noted = 0)

namespace shop
{
template <class T> KEEP void weigh(T)
{
	NOTE(sizeof(T));
}

template <class T> struct Crate {
	KEEP void open()
	{
		NOTE(10 + sizeof(T));
	}
	template <class U> KEEP void fill(U)
	{
		NOTE(20 + sizeof(T) + sizeof(U));
	}
};

struct Till {
	KEEP Till()
	{
		NOTE(30);
	}
	KEEP virtual ~Till()
	{
		NOTE(31);
	}
	KEEP void open()
	{
		NOTE(32);
	}
	KEEP void open() const
	{
		NOTE(33);
	}
	KEEP void add(char *)
	{
		NOTE(34);
	}
	KEEP void add(char **)
	{
		NOTE(35);
	}
	KEEP void operator()(int)
	{
		NOTE(36);
	}
	KEEP void operator[](int)
	{
		NOTE(37);
	}
	KEEP void operator*(int)
	{
		NOTE(38);
	}
	KEEP void operator<(int)
	{
		NOTE(39);
	}
	template <class T> KEEP void operator<<(T)
	{
		NOTE(40);
	}
	KEEP void operator*=(int)
	{
		NOTE(41);
	}
	KEEP void operator+=(int)
	{
		NOTE(42);
	}
	KEEP operator unsigned long()
	{
		return NOTE(43);
	}
	KEEP operator Crate<char> *()
	{
		return NOTE(44), nullptr;
	}
};

KEEP __attribute__((abi_tag("v2"))) void label(int)
{
	NOTE(50);
}

namespace
{
KEEP void hide(int number)
{
	NOTE(number);
}
} // namespace
} // namespace shop

int main(int count, char **arguments)
{
	shop::Till *volatile till = new shop::Till;
	auto sweep = [](int number) KEEP { NOTE(number); };

	shop::weigh('a');
	shop::weigh(1L);
	shop::Crate<short>().open();
	shop::Crate<shop::Crate<int> *>().open();
	shop::Crate<short>().fill(1);
	till->open();
	static_cast<const shop::Till *>(till)->open();
	till->add(arguments[0]);
	till->add(arguments);
	(*till)(1);
	(*till)[1];
	*till * 1;
	*till < 1;
	*till << 1;
	*till *= 1;
	*till += 1;
	till->operator unsigned long();
	till->operator shop::Crate<char> *();
	shop::label(1);
	shop::hide(50 + count);
	sweep(51 + count);
	delete till;
}
