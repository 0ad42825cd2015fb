// One name in many scopes. Each variable has its own size, by which tests tell which one a probe reads.
char value = 1;
char base_value = 2;

namespace first
{
short value = 3;
short only_here = 4;
}

namespace second
{
int value = 5;

namespace nested
{
__attribute__((noinline)) int get()
{
	return value;
}
}
}

struct Base {
	long long padding;
	static unsigned short base_value;
};

unsigned short Base::base_value = 6;

struct Holder : Base {
	long long value;
	long long member();
	static int without_this();
};

long long Holder::member()
{
	return value + base_value;
}

int Holder::without_this()
{
	return ::value;
}

struct Derived : virtual Base {
	int sum;
	Derived(int left, int right);
};

Derived::Derived(int left, int right) : sum(left + right)
{
}

int imports()
{
	using first::value;
	return value;
}

int plain()
{
	return value + first::only_here + base_value + Derived(1, 2).sum;
}
