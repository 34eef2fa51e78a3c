#ifdef __clang__
#define COMPILER "clang"
#else
#define COMPILER "gcc"
#endif
