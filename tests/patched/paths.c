/* Each call has a path of its own. */
#include <stdio.h>

static long right(long depth);

__attribute__((noipa)) static long left(long depth) { return depth ? 1 + left(depth - 1) * right(depth - 1) % 7 : 2; }
__attribute__((noipa)) static long right(long depth) { return depth ? 2 + left(depth - 1) * right(depth - 1) % 5 : 3; }

int main(void) { printf("%ld\n", left(13)); }
