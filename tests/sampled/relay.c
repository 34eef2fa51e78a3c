// An extension of Python's: ctypes calls it with the interpreter's lock released.

#include "burn.h"

KEPT void burn_in_c(int ms) { burn(ms); }

KEPT void call_back(void (*function)(void)) {
  function();
  __asm__ volatile("");
}
