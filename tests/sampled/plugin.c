// A library whose work is in a function that the compiler's command names.
#include "burn.h"

KEPT static void WORK(void) { burn(400); }

void entry(void) { WORK(); }
