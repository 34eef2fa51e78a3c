// Functions that a short name would not tell apart, with the milliseconds of each.
#include "burn.h"

KEPT void resize(int) { burn(150); }
KEPT void resize(double) { burn(250); }

template <typename Cell>
KEPT void sweep() {
  burn(sizeof(Cell) * 25);
}

int main() {
  auto small = [] { burn(100); };
  auto large = [] { burn(200); };
  small(), large(), resize(1), resize(1.0), sweep<float>(), sweep<double>();
}
