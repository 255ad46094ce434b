// Keeps many values alive across calls to small functions, each of which tempts a later pass to take a register.
#include <stdarg.h>
#include <stdio.h>

typedef unsigned long word;
typedef float vec __attribute__((vector_size(32)));
#define LOCAL __attribute__((noinline)) static

static volatile word seed = 0x9e3779b9;
static vec lanes = {1, 2, 3, 4, 5, 6, 7, 8};

LOCAL word leaf(word x) { return x ^ x >> 7; }
// Its frame is one word of padding.
LOCAL word padded(word x) { return leaf(x) + 1; }
LOCAL word tail(word x) { return leaf(x + 3); }
LOCAL word recursive(word x) { return x & 3 ? recursive(x >> 1) ^ leaf(x) : x; }
LOCAL word converts(word x) { return (word)(long)((double)(int)x * 0.75); }

LOCAL word large_frame(word x) {
    volatile char room[70000];
    room[0] = room[5000] = room[69999] = (char)x;
    return x + room[5000];
}

LOCAL word wide(word x) {
    lanes = lanes * 0.5f + 1.0f;
    return x + 1;
}

LOCAL word variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    word sum = 0;
    while (count--)
        sum += va_arg(list, word);
    va_end(list);
    return sum;
}

#ifdef __x86_64__
#define REGCALL __attribute__((regcall))
#else
#define REGCALL
#endif
typedef struct { word part[9]; } nine;

// The last arguments arrive in callee-saved registers, and here the last results leave in them.
REGCALL LOCAL word ten(word a, word b, word c, word d, word e, word f, word g, unsigned h, word i, word j) {
    return (a * j + b * i) ^ (c * h - d * g) ^ leaf(e + f);
}
REGCALL LOCAL nine spread(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) {
    return (nine){{a + j, b ^ i, c - h, d + g, e * f, a ^ b, c + i, h * j, i - j}};
}
LOCAL word gather(nine n) { return n.part[0] + n.part[4] + n.part[7] * n.part[8]; }

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)
#define LOAD(i) word v##i = seed * (i + 1); double d##i = (double)(seed & (i + 77));
#define MIX(i) v##i += x; x ^= v##i; d##i += d0; d0 = d##i - d0;
#define SUM(i) +d##i
#define AROUND(name, call)                                                                                   \
    LOCAL void around_##name(void) {                                                                         \
        EACH(LOAD)                                                                                           \
        word x = seed;                                                                                       \
        vec held = lanes;                                                                                    \
        for (word n = seed % 5 + 3; n; n--) {                                                                \
            x = call;                                                                                        \
            held += held;                                                                                    \
            EACH(MIX)                                                                                        \
        }                                                                                                    \
        printf(#name " %lx %a %a\n", x, 0 EACH(SUM), held[0] + held[7]);                                     \
    }
#define CALLS(X)                                                                                             \
    X(leaf, leaf(x)) X(padded, padded(x)) X(tail, tail(x)) X(recursive, recursive(x)) X(wide, wide(x))       \
    X(converts, converts(x)) X(large_frame, large_frame(x)) X(variadic, variadic(2, x, v1))                  \
    X(ten, ten(x, v1, v2, v3, v4, v5, v6, v7, v8, v9))                                                       \
    X(spread, gather(spread(x, v1, v2, v3, v4, v5, v6, v7, v8, v9)))
CALLS(AROUND)

int main(void) {
#define RUN(name, call) around_##name();
    CALLS(RUN)
}
