/* Arguments and results of every kind, and registers that a caller keeps across a call of a function that it knows. */
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <immintrin.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noipa))

APART double variadic(int count, ...) {
  va_list all;
  double sum = 0;
  va_start(all, count);
  while (count--) sum = 2 * sum + va_arg(all, double) + (double)va_arg(all, long);
  va_end(all);
  return sum;
}

APART long many(long a, long b, long c, long d, long e, long f, long g, long h) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

APART long double complex extended(long double x) { return x / 3 + I * x / 7; }

APART __int128 wide(long x) { return (__int128)x * 0x123456789abcdefL; }

APART __attribute__((target("avx"))) __m256d vectors(__m256d a, __m256d b) { return a * b + a; }

APART __attribute__((target("avx"))) double with_vectors(double x) {
  const __m256d sum = vectors((__m256d){x, 1, 2, 3}, (__m256d){4, 5, 6, x});
  return sum[0] + sum[1] + sum[2] + sum[3];
}

/* Loads every register from the first array, calls a function that changes none, and stores them in the second. */
struct registers {
  _Alignas(64) unsigned char vectors[32][64];
  long numbers[9];
};
void around_avx(const struct registers *, struct registers *), around_avx512(const struct registers *, struct registers *);
__asm__(
    ".text\n"
    ".type changes_none, @function\n"
    "changes_none: .cfi_startproc; nopl 1(%rax, %rax); ret; .cfi_endproc; .size changes_none, . - changes_none\n"
    ".macro around name, move, kind, numbers:vararg\n"
    "\\name: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; push %rbp; .cfi_def_cfa_offset 24\n"
    "  mov %rdi, %rbx; mov %rsi, %rbp\n"
    "  .irp n, \\numbers; \\move 64 * \\n(%rbx), %\\kind\\()\\n; .endr\n"
    "  at = 2048; .irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov at(%rbx), %\\r; at = at + 8; .endr\n"
    /* The stack is not aligned here, as a compiler may leave it for such a callee. */
    "  call changes_none\n"
    "  at = 2048; .irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov %\\r, at(%rbp); at = at + 8; .endr\n"
    "  .irp n, \\numbers; \\move %\\kind\\()\\n, 64 * \\n(%rbp); .endr\n"
    "  vzeroupper; pop %rbp; .cfi_def_cfa_offset 16; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n"
    ".endm\n"
    "around around_avx, vmovdqa, ymm, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "around around_avx512, vmovdqa64, zmm, "
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n");

static int keeps_registers(long round) {
  static struct registers before, after;
  const int is_wide = __builtin_cpu_supports("avx512f");
  for (int at = 0; at < (is_wide ? 32 : 16); at++) memset(before.vectors[at], (int)round + at, is_wide ? 64 : 32);
  for (int at = 0; at < 9; at++) before.numbers[at] = round * 100 + at;
  (is_wide ? around_avx512 : around_avx)(&before, &after);
  return memcmp(&before, &after, sizeof before) == 0;
}

int main(void) {
  double sum = 0;
  long kept = 0;
  fesetround(FE_UPWARD);
  /* So many calls fill several chunks, and some are timed. */
  for (long round = 0; round < 5000; round++) {
    errno = 77;
    feclearexcept(FE_ALL_EXCEPT);
    kept += keeps_registers(round) && many(1, 2, 3, 4, 5, 6, 7, round) == 140 + 8 * round && !fetestexcept(FE_ALL_EXCEPT);
    sum += variadic(9, 1., 1L, 2., 2L, 3., 3L, 4., 4L, 5., 5L, 6., 6L, 7., 7L, 8., 8L, 9., round);
    const long double complex z = extended(round);
    sum += (double)(creall(z) + cimagl(z)) + (double)(wide(round) >> 64) + with_vectors((double)round);
    kept += errno == 77;
  }
  printf("%ld %a\n", kept, sum);
}
