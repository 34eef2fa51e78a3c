/* A library with the note of a copy of the SDK, and the highest rank, whose table ends after its first function.
 * With -DELECTED it also claims to have won. Every function of it is null. */
#include <stddef.h>
#include <stdint.h>

__attribute__((used, visibility("hidden"))) struct {
  void *elected;
  uint32_t rank;
  size_t size;
  void *functions[64];
} anchor = {
#ifdef ELECTED
    .elected = &anchor,
#endif
    .rank = UINT32_MAX,
    .size = sizeof(size_t) + sizeof(void *),
};

__asm__(".pushsection .note.omnitrace, \"a\", %note\n"
        ".balign 4\n"
        ".long 10, 4, 1\n"
        ".asciz \"omnitrace\"\n"
        ".balign 4\n"
        ".long anchor - .\n"
        ".popsection");
