// Runs each function of the fold test on random operands, and prints a digest of its results.
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>

enum { WORDS = 16 * 8, ROUNDS = 24 };

extern void (*const functions[])(void);
_Alignas(64) uint64_t cells[WORDS];

static sigjmp_buf recovery;
static uint64_t state, digest;

static void recover(int signal) { siglongjmp(recovery, signal); }

void nothing(void) {}

static uint64_t draw(int round) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    // No not-a-numbers, whose payload depends on the order of operands; every other round has small numbers.
    return (state ^ state >> 31) & (round % 2 ? 0xbfffbfffbfffbfff : 0x1f);
}

static int run(void (*function)(void), int round) {
    for (int word = 0; word < WORDS; word++)
        cells[word] = draw(round);
    int signal = sigsetjmp(recovery, 1);
    if (!signal)
        function();
    for (int word = 0; word < WORDS; word++)
        digest = (digest ^ cells[word] ^ signal) * 0x9e3779b97f4a7c15u + (digest >> 32);
    return signal;
}

int main(void) {
    signal(SIGILL, recover), signal(SIGFPE, recover), signal(SIGSEGV, recover);
    for (int number = 0; functions[number]; number++) {
        int round = 0;
        state = digest = number;
        while (round < ROUNDS && run(functions[number], round) != SIGILL)
            round++;
        round < ROUNDS ? puts("unsupported") : printf("%lx\n", digest);
    }
}
