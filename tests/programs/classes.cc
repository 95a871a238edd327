// classes: passes and returns objects in each way that the calling conventions have.
// build classes:
// build classes-O0: -O0
// build classes-clang with clang:
// build classes-clang-O0 with clang: -O0
#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

volatile long sink;

struct Owner {
	long held;
	~Owner()
	{
		sink = held;
	}
};

struct Large {
	long words[4];
};

struct Mixed {
	double weight;
	int count;
};

struct Pair {
	long first, second;
	long sum() const
	{
		return first + second;
	}
};

KEPT Owner hand_over(Owner given, int after)
{
	return Owner{ given.held + after };
}

KEPT Large reverse(Large large, Mixed mixed, Pair pair)
{
	return Large{ { large.words[3], large.words[0], mixed.count, pair.sum() } };
}

KEPT Pair split(Mixed mixed)
{
	return Pair{ mixed.count, -mixed.count };
}

KEPT Mixed weigh(int count)
{
	return Mixed{ 1.5, count };
}

struct Root {
	long id = 1, hidden = 2;
};

struct Left : virtual Root {
	long hidden = 3;
};

struct Right : virtual Root {
	long right = 4;
};

struct Padding {
	virtual void tell()
	{
	}
	long padding = 5;
};

struct Both : Padding, Right, virtual Left {
};

KEPT void see(Right *part, Both &whole)
{
	sink = part->id + whole.hidden;
}

int main(int argc, char **)
{
	Both both;
	Right alone;

	sink = hand_over(Owner{ argc + 9L }, argc + 1).held;
	sink = reverse(Large{ { argc, 2, 3, 4 } }, Mixed{ 0.5, argc + 4 }, Pair{ argc + 5, 7 })
		       .words[1];
	sink = split(weigh(argc + 7)).second;
	both.id = 41;
	alone.id = 42;
	see(&both, both);
	see(&alone, both);
	return 0;
}
