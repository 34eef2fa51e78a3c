/* Programs that count on their descriptors. */
#include <fcntl.h>
#include <omnitrace/omnitrace.h>
#include <sys/eventfd.h>

#include "check.h"

/* Closes every descriptor, and keeps counts in eventfds that get the same numbers. */
static void reuses(void) {
  for (int round = 0; round < 20; round++) {
    int counts[700];
    eventfd_t value;
    REGION("work");
    for (int file = 3; file < 1024; file++) close(file);
    for (int i = 0; i < 700; i++) counts[i] = eventfd(7, EFD_NONBLOCK);
    REGION("work");
    sleep_ms(3);
    for (int i = 0; i < 700; i++) EXPECT(7, eventfd_read(counts[i], &value) ? 0 : value);
  }
}

/* A daemon's way to replace its input. */
static void takes_the_lowest(void) {
  REGION("work");
  for (const long until = now_ns() + 500000000; now_ns() < until;) {
    OK(close(0));
    EXPECT(0, open("/dev/null", O_RDONLY));
  }
}

int main(int argc, char **argv) {
  SCENARIO(reuses);
  SCENARIO(takes_the_lowest);
  return 98;
}
