// x86 functions whose frames depend on facts that llc keeps outside MIR.
#include <stdio.h>
#include <string.h>

#define OUTLINE __attribute__((noinline))

// Reading the flags pushes them, so the locals must not lie below the stack pointer.
OUTLINE long reads_flags(long seed) {
    volatile long a = seed, b = seed + 1, c = seed + 2;
    long flags = __builtin_ia32_readeflags_u64();
    return a + b * 3 + c * 5 + (flags & 2);
}

OUTLINE void fill(char *bytes, int count) { memset(bytes, count, count); }

// The assembly takes the base pointer, so arguments are reached through a saved stack pointer.
OUTLINE long loses_base_pointer(long a, long b, long c, long d, long e, long f, long g, long h) {
    _Alignas(64) char aligned[64];
    char variable[a + 1];
    fill(aligned, 64), fill(variable, a + 1);
    __asm__ volatile("xor %%ebx, %%ebx" : : : "rbx");
    return aligned[b] + variable[a] + g * 100 + h * 1000;
}

OUTLINE __attribute__((preserve_none)) long keeps_nothing(long seed) {
    __asm__ volatile("xor %%ebx, %%ebx" : : : "rbx");
    return seed + 1;
}

OUTLINE long calls_over_base_pointer(long count) {
    _Alignas(64) char aligned[64];
    char variable[count + 1];
    fill(aligned, 64), fill(variable, count + 1);
    long result = keeps_nothing(count);
    return result + aligned[count] + variable[count];
}

OUTLINE __attribute__((ms_abi)) double windows(int a, double b, int c, double d, int e) {
    printf("%d\n", a + c);
    return a * b + c * d + e;
}

static void *context[5];

OUTLINE void jump_back(void) { __builtin_longjmp(context, 1); }

OUTLINE long builtin_jump(long seed) {
    volatile long kept = seed * 7;
    if (__builtin_setjmp(context))
        return kept + seed;
    jump_back();
    return 0;
}

int main(int count, char **words) {
    setbuf(stdout, 0);
    printf("%ld\n", reads_flags(count));
    printf("%g\n", windows(count, 2.5, 3, 4.5, 5));
    printf("%ld\n", builtin_jump(count));
    printf("%ld\n", loses_base_pointer(count, 2, 3, 4, 5, 6, 7, 8));
    printf("%ld\n", calls_over_base_pointer(count));
}
