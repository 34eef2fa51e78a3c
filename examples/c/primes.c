/* Counts primes in blocks, with Omnitrace's user API.
 *
 *   cc primes.c $(pkg-config --cflags --libs omnitrace) -o primes
 *   omnitrace run -- ./primes
 */
#include <omnitrace/user.h>
#include <stdio.h>

enum { BLOCKS = 8, BLOCK_SIZE = 25000 };

static int is_prime(int64_t number) {
  for (int64_t factor = 2; factor * factor <= number; factor++)
    if (number % factor == 0) return 0;
  return number > 1;
}

static int64_t count_block(int64_t first) {
  int64_t found = 0;
  omnitrace_annotation_t before = {"first", OMNITRACE_INT64, &first}, after = {"found", OMNITRACE_INT64, &found};
  omnitrace_user_push_annotated_region("block", &before, 1);
  for (int64_t number = first; number < first + BLOCK_SIZE; number++) found += is_prime(number);
  omnitrace_user_pop_annotated_region("block", &after, 1);
  return found;
}

int main(void) {
  int64_t total = 0;
  omnitrace_user_push_region("count");
  for (int block = 0; block < BLOCKS; block++) total += count_block(block * BLOCK_SIZE);
  omnitrace_user_pop_region("count");
  omnitrace_user_progress("counted");
  printf("%ld primes\n", (long)total);
  return 0;
}
