#include "compiler.h"

const char *other() { return COMPILER; }
