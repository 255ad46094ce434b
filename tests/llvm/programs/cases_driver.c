// Calls the functions in tests/cases that can run anywhere, and prints what they compute.
#include <setjmp.h>
#include <stdio.h>

typedef unsigned long word;
typedef float vec __attribute__((vector_size(64)));

long cold_callee_saved(long *queue, long amount);
word computed_goto(const unsigned char *, const word *), wide_switch(const unsigned char *, const word *);
word ipra_chain(const word *, word), crowded_asm(const word *, word), regcall_caller(const word *, int);
int eviction_chain(const int *, int), setjmp_live(void *);
void cost_per_use(volatile unsigned *), vector_shuffle(vec *, const vec *, const int *, int);

volatile word port = 12345;

void refill(void) { puts("refill"); }
void drain(void) { puts("drain"); }
void notify(void) { puts("notify"); }
word trace(word value) { return printf("trace %lx\n", value) + value; }

void may_jump(void *context) {
    port = 7;
    _longjmp(context, 1);
}

int main(void) {
    static vec vectors[40];
    static jmp_buf context;
    word in[20];
    unsigned cells[20];
    unsigned char code[130];
    for (int i = 0; i < 20; i++)
        cells[i] = in[i] = 0x9e3779b97f4a7c15 * (i + 1);
    for (int i = 0; i < 130; i++)
        code[i] = i < 129 ? i * 5 % 129 : 200;
    for (int i = 0; i < 40 * 16; i++)
        vectors[i / 16][i % 16] = (i % 13) / 16.0f;

    printf("%ld\n", cold_callee_saved((long[]){0, 5, 2, -1}, 3));
    printf("%lx\n", computed_goto((unsigned char[]){0, 1, 2, 3, 5, 4, 1, 0, 6}, in));
    printf("%lx %lx\n", wide_switch(code, in), ipra_chain(in, 9));
    printf("%x\n", eviction_chain((int[]){3, 5, 7, 11, 13, 17, 19, 23, 29}, 3));
    int jumped = setjmp_live(context);
    printf("%d %lu\n", jumped, port);
    cost_per_use(cells);
    vector_shuffle(vectors, vectors + 31, (int[]){2, 3}, 2);
    for (int i = 0; i < 31; i++)
        printf("%x %a\n", cells[i % 20], vectors[i][i % 16]);
#ifdef __x86_64__
    printf("%lx %lx\n", crowded_asm(in, 9), regcall_caller(in, 9));
#endif
}
