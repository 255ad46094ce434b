// Frames that llc lays out wrongly after a naive stop and restart.
#include <stdarg.h>
#include <stdio.h>

struct wide { int items[20]; };

static int calls;

// On x86, callers push the arguments that do not fit in registers.
__attribute__((noinline)) long many_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

__attribute__((noinline)) void touch(volatile int *cells, int count, int seed) {
    for (int index = 0; index < count; index++)
        cells[index] = seed + index;
}

// Small locals beside large arrays share a base register.
__attribute__((noinline)) int far_locals(int seed) {
    volatile int a = seed, b = seed + 1, low[3000], c = seed + 2, d = seed + 3;
    volatile long long e = seed + 4;
    volatile int high[9000];
    volatile char f = 5, g = 6;
    touch(low, 3000, a), touch(high, 9000, c), touch(&b, 1, d), touch(&d, 1, 9);
    a += f, c += g, e += b;
    return a + b * 3 + c * 5 + d * 7 + e * 11 + low[2999] + low[0] + high[8999] + high[1];
}

// On ARM these two begin by storing argument registers below the incoming stack pointer.
__attribute__((noinline)) static int variadic(int count, ...) {
    va_list arguments;
    va_start(arguments, count);
    int sum = 0;
    while (count--)
        sum = sum * 3 + va_arg(arguments, int);
    va_end(arguments);
    printf("call %d of a static counter\n", ++calls);
    return sum;
}

__attribute__((noinline)) int by_value(int seed, struct wide wide) {
    touch(wide.items, 2, seed);
    return wide.items[0] + wide.items[2] + wide.items[8] + calls;
}

int main(int count, char **words) {
    printf("%ld\n", many_arguments(count, 2, 3, 4, 5, 6, 7, count + 7, 9, count * 10));
    printf("%d\n", far_locals(count));
    printf("%d\n", variadic(6, count, 2, 3, 4, 5, 6) + variadic(1, count));
    printf("%d %d\n", by_value(count, (struct wide){{1, 2, 3, 4, 5, 6, 7, 8, 9}}), calls);
}
