// A 32-bit RISC-V program with no C library, which Debian lacks for that machine.
#define EIGHT(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7)
#define MANY(X) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c)
#define DRAW(v) unsigned long long v = draw() * (unsigned long long)draw(); float v##_real = draw() % 100;
#define STEP(v) v += sum, sum ^= v >> 5, v##_real = (v##_real + real) / 2, real = v##_real - real / 4;

static unsigned state = 1;

static __attribute__((noinline)) unsigned draw(void) { return state = state * 1664525 + 1013904223; }

void _start(void) {
    MANY(DRAW)
    unsigned long long sum = 0;
    float real = 0;
    for (int round = 0; round < 30; round++) {
        MANY(STEP)
        if (sum & 1)
            sum += draw() + (int)real;
    }
    char text[16];
    for (int digit = 0; digit < 16; digit++, sum >>= 4)
        text[digit] = 'a' + (sum & 15);
    __asm__ volatile("li a0, 1; mv a1, %0; li a2, 16; li a7, 64; ecall; li a0, 0; li a7, 93; ecall"
                     : : "r"(text) : "a0", "a1", "a2", "a7", "memory");
}
