// More live values than registers, of every width, through every kind of control flow.
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OUTLINE __attribute__((noinline)) static
#define EIGHT(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7)
#define MANY(X) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c) EIGHT(X, d) EIGHT(X, e)

typedef int32_t lanes __attribute__((vector_size(16)));

static uint64_t state = 1;
static jmp_buf landing;

OUTLINE uint64_t draw(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 29;
}

#define DRAW(v) T v = (T)(draw() >> 8);
#define STEP(v) v += sum, sum ^= v >> 3;
#define INTEGERS(name, type)                 \
    OUTLINE uint64_t name(int rounds) {      \
        typedef type T;                      \
        MANY(DRAW)                           \
        T sum = 0;                           \
        while (rounds--) {                   \
            MANY(STEP)                       \
            if (sum % 5 == 0)                \
                sum += draw() / (a3 | 1);    \
            else                             \
                sum += (T)(b2 << (c1 & 7));  \
        }                                    \
        return sum;                          \
    }
INTEGERS(bytes, uint8_t)
INTEGERS(halves, uint16_t)
INTEGERS(words, uint32_t)
INTEGERS(longs, uint64_t)

#define DRAW_REAL(v) T v = draw() % 1000;
#define STEP_REAL(v) v = (v + sum) / 2, sum = v - sum / 4;
#define REALS(name, type)                \
    OUTLINE uint64_t name(int rounds) {  \
        typedef type T;                  \
        MANY(DRAW_REAL)                  \
        T sum = 0;                       \
        while (rounds--) {               \
            MANY(STEP_REAL)              \
            if (rounds % 3 == 0)         \
                sum += draw() % 7;       \
        }                                \
        return (int64_t)(sum * 4096);    \
    }
REALS(floats, float)
REALS(doubles, double)
REALS(long_doubles, long double)

#define DRAW_LANES(v) lanes v = (lanes){1, 3, 5, 7} * (int32_t)(draw() & 0xffff);
#define STEP_LANES(v) v = (v + sum) & 0xffffff, sum ^= v >> 1;
OUTLINE uint64_t vectors(int rounds) {
    MANY(DRAW_LANES)
    lanes sum = {0};
    while (rounds--) {
        MANY(STEP_LANES)
        if (sum[0] & 1)
            sum[2] ^= draw() & 0xff;
    }
    return sum[0] + sum[1] * 3u + sum[2] * 5u + sum[3] * 7u;
}

typedef uintptr_t T;

OUTLINE uint64_t tangled(int rounds) {
    static const void *const targets[] = {&&left, &&right, &&table};
    EIGHT(DRAW, a) EIGHT(DRAW, b)
    T sum = 0;
    goto *targets[draw() % 3];
left:
    EIGHT(STEP, a)
    if (sum & 4)
        goto table;
right:
    EIGHT(STEP, b)
    if (sum & 2 && rounds-- > 0)
        goto left;
table:
    switch (sum % 7) {
    case 0: a0 ^= b7; break;
    case 1: a1 += draw(); break;
    case 2: b2 -= a5;
    case 3: b3 *= a6 | 1; break;
    case 4: a4 = b4 > a2 ? b0 : a7; break;
    case 5: __asm__("" : "+r"(a3), "+&r"(b1) : "r"(b5)); sum++; break;
    }
    if (rounds-- > 0)
        goto *targets[draw() % 3];
    return sum;
}

OUTLINE void fill(unsigned char *bytes, int count) { memset(bytes, draw(), count); }

OUTLINE uint64_t odd_frame(int rounds) {
    _Alignas(64) unsigned char aligned[64];
    EIGHT(DRAW, a) EIGHT(DRAW, b) EIGHT(DRAW, c)
    T sum = (uintptr_t)aligned % 64;
    while (rounds--) {
        unsigned char variable[rounds + 1];
        fill(variable, rounds + 1), fill(aligned, 64);
        sum += variable[rounds] + aligned[rounds];
        EIGHT(STEP, a) EIGHT(STEP, b) EIGHT(STEP, c)
    }
    return sum;
}

OUTLINE void jump_if(int condition) {
    if (condition)
        longjmp(landing, 1);
}

OUTLINE uint64_t returns_twice(int rounds) {
    EIGHT(DRAW, a) EIGHT(DRAW, b)
    if (setjmp(landing)) {
        T sum = 1;
        EIGHT(STEP, a) EIGHT(STEP, b)
        return sum;
    }
    EIGHT(DRAW, c) EIGHT(DRAW, d)
    jump_if(rounds);
    T sum = 2;
    EIGHT(STEP, c) EIGHT(STEP, d)
    return sum;
}

int main(void) {
    static uint64_t (*const volatile tests[])(int) = {
        bytes, halves, words, longs, floats, doubles, long_doubles, vectors, tangled, odd_frame, returns_twice};
    for (unsigned test = 0; test < sizeof tests / sizeof *tests; test++)
        printf("%u %llx\n", test, (unsigned long long)tests[test](40));
}
