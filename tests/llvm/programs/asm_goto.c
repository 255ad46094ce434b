// The label of an `asm goto` does not survive a restart.
#include <stdio.h>

__attribute__((noinline)) int is_zero(int value) {
    __asm__ goto("test %0, %0; jz %l1" : : "r"(value) : "cc" : zero);
    return puts("not zero");
zero:
    return 1;
}

int main(int count, char **words) { printf("%d %d\n", is_zero(count), is_zero(count - 1)); }
