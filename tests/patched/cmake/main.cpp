#include <cstdio>

#include "compiler.h"

const char *other();

int main() { std::printf("%s %s\n", COMPILER, other()); }
