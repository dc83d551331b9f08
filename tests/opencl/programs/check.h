// CHECK notes, for its own line, whether a condition held. `one` is 1, but no compiler can know that.
#define CHECK(...) (verdicts[__LINE__] = (__VA_ARGS__) ? 1 : -1)
#define SAME(type, a, ...) CHECK(all((a) == (type)(__VA_ARGS__)))
#define TEST kernel void test(global int *verdicts, global int *scratch, int one)
