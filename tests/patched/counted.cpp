// The same with methods, templates and exceptions.
#include <cstdio>

#define APART __attribute__((noinline))

static volatile long sink;

namespace shapes {
struct Shape {
  virtual long area(long scale) const = 0;
};

struct Square : Shape {
  APART long area(long scale) const override { return sink + 4 * scale; }
};

template <typename Number>
APART Number twice(Number number) {
  return number + number + static_cast<Number>(sink);
}

APART long checked(const Shape &shape, long scale) {
  if (scale % 3 == 0) throw scale;
  return shape.area(scale) + twice(scale);
}
}  // namespace shapes

int main() {
  static const shapes::Square square;
  long sum = 0;
  for (long scale = 0; scale < 300; scale++) {
    try {
      sum += shapes::checked(square, scale);
    } catch (long thrown) {
      sum += static_cast<long>(shapes::twice(static_cast<double>(thrown)));
    }
  }
  std::printf("%ld\n", sum);
}
