/* Functions that must be left alone, each for the reason that it is named after, beside some that need not be. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noipa))
#define FUNCTION(name, code) \
  long name(long);           \
  __asm__(".text; .p2align 4; .type " #name ", @function; " #name ": .cfi_startproc; " code "; .cfi_endproc; .size " #name ", . - " #name);

FUNCTION(loops, "dec %rdi; jg loops; mov %rdi, %rax; ret")
FUNCTION(entered, "xor %eax, %eax; 1: add %rdi, %rax; dec %rdi; jg 1b; ret")
FUNCTION(entered_by_table,
         "xor %eax, %eax; 1: inc %rax; lea 3f(%rip), %rdx; xor %ecx, %ecx; dec %rdi; setle %cl;"
         "movslq (%rdx, %rcx, 4), %rcx; add %rdx, %rcx; jmp *%rcx; 2: ret;"
         ".pushsection .rodata; .p2align 2; 3: .long 1b - 3b, 2b - 3b; .popsection")
FUNCTION(returns_early, "push %rdi; .cfi_def_cfa_offset 16; call *%rdi; pop %rdi; .cfi_def_cfa_offset 8; ret")
FUNCTION(gives_flags, "cmp $1000000, %rdi; ret")
FUNCTION(takes_flags, "mov $0, %eax; call gives_flags; setb %al; ret")
FUNCTION(pops, "pop %rdx; .cfi_def_cfa_offset 0; mov %rdi, %rax; add $3, %rax; jmp *%rdx")
FUNCTION(undecodable, "lea 1(%rdi), %rax; nop; ret; .byte 0x06, 0x07")
FUNCTION(fills_red_zone, "mov %rdi, -8(%rsp); mov %rdi, -16(%rsp); jmp reads_red_zone")
FUNCTION(reads_red_zone, "mov -8(%rsp), %rax; add -16(%rsp), %rax; ret")
FUNCTION(tiny, "mov %edi, %eax; ret")
FUNCTION(cramped, "mov %edi, %eax; ret")
long untabled(long);
__asm__(".type untabled, @function; untabled: lea 1000(%rdi), %rax; ret; .size untabled, . - untabled");

APART static void *reader(void) { return __builtin_return_address(0); }
APART static void *jumps_to_reader(void) { return reader(); }

APART static long chosen(long n) { return 3 * n + 1; }
static long (*resolver(void))(long) { return chosen; }
long indirect(long) __attribute__((ifunc("resolver")));

static volatile long sink;
APART __attribute__((cold)) static void rare(long n) { sink += n; }
APART static long splits(long n) {
  if (n == 3) rare(n), rare(n + 1);
  return sink + n;
}

/* Generated code looks at the return address of its call. */
APART static long called_by_generated(long n) { return n + 100000; }
static long generated(void) {
  /* push rbx; call rdi; mov rax, [rsp - 8]; pop rbx; ret */
  static const unsigned char code[] = {0x53, 0xff, 0xd7, 0x48, 0x8b, 0x44, 0x24, 0xf8, 0x5b, 0xc3};
  char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  return ((char *(*)(long (*)(long)))page)(called_by_generated) - page;
}

int main(void) {
  printf("%ld %ld %ld %ld ", loops(5), entered(5), entered_by_table(5), returns_early((long)tiny) & 0);
  printf("%ld %ld %ld %ld %ld ", takes_flags(5) & 1, takes_flags(5000000) & 1, pops(5), undecodable(5), fills_red_zone(5));
  printf("%ld %ld %ld %ld %ld ", tiny(5), cramped(5), untabled(5), indirect(5), splits(3));
  printf("%ld %ld\n", (char *)jumps_to_reader() - (char *)main, generated());
}
