/* Preloaded, it prints at exit which objects hold a copy of the SDK, and which copy was elected. It reads only what
 * every release must keep as it is: the ELF note, and the first word of the anchor that the note leads to. */
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 8 };

static struct {
  void *const *anchor;
  const char *object;
} copies[MOST];
static int count;

static size_t aligned(size_t size, size_t to) { return (size + to - 1) / to * to; }

static void read_notes(const char *at, const char *end, size_t alignment, const char *object) {
  while (at < end) {
    const ElfW(Nhdr) *note = (const void *)at;
    const char *content = at + aligned(sizeof *note + note->n_namesz, alignment);
    if (note->n_namesz == sizeof "omnitrace" && strcmp(at + sizeof *note, "omnitrace") == 0 && count < MOST) {
      copies[count].anchor = (const void *)(content + *(const int32_t *)content);
      copies[count++].object = object;
    }
    at = content + aligned(note->n_descsz, alignment);
  }
}

static int visit(struct dl_phdr_info *object, size_t size, void *data) {
  const char *name = *object->dlpi_name ? basename(object->dlpi_name) : program_invocation_short_name;
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
    const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_NOTE) read_notes(start, start + segment->p_memsz, segment->p_align > 4 ? 8 : 4, name);
  }
  (void)size, (void)data;
  return 0;
}

__attribute__((destructor)) static void tell(void) {
  dl_iterate_phdr(visit, NULL);
  for (int at = 0; at < count; at++)
    printf("%s: %s\n", *copies[0].anchor == copies[at].anchor ? "elected" : "not elected", copies[at].object);
}
