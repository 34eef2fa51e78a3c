/* Stands in for librocprofiler-sdk-roctx with no tool attached: it counts levels and ids, and tells nobody. */
#include <stdint.h>

static int level;
static uint64_t last;

void roctxMarkA(const char *text) { (void)text; }
int roctxRangePushA(const char *text) { return (void)text, level++; }
int roctxRangePop(void) { return level > 0 ? --level : -1; }
uint64_t roctxRangeStartA(const char *text) { return (void)text, ++last; }
void roctxRangeStop(uint64_t id) { (void)id; }
