// Sorts the halves of an array on two threads, and merges them.

#include <omnitrace/omnitrace.hpp>

#include <algorithm>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

using Numbers = std::vector<unsigned>;

namespace app {

Numbers generate(std::size_t size) {
  OMNITRACE_FUNCTION();
  Numbers numbers(size);
  std::generate(numbers.begin(), numbers.end(), std::mt19937());
  OMNITRACE_COUNTER("numbers", size);
  return numbers;
}

void sort_half(int half, Numbers::iterator first, Numbers::iterator last) {
  OMNITRACE_DYNAMIC_REGION("half " + std::to_string(half));
  OMNITRACE_CATEGORY_REGION("algorithm", "sort");
  std::sort(first, last);
}

}  // namespace app

int main() {
  OMNITRACE_FUNCTION();
  Numbers numbers = app::generate(400000);
  const auto middle = numbers.begin() + 200000;
  std::thread helper(app::sort_half, 2, middle, numbers.end());
  app::sort_half(1, numbers.begin(), middle);
  helper.join();
  {
    OMNITRACE_REGION("merge");
    std::inplace_merge(numbers.begin(), middle, numbers.end());
  }
  OMNITRACE_MARK("sorted");
  std::cout << (std::is_sorted(numbers.begin(), numbers.end()) ? "sorted" : "not sorted") << '\n';
}
