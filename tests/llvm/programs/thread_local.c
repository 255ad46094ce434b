// ARM reaches a thread-local variable through a constant that MIR cannot spell.
#include <stdio.h>

_Thread_local int local = 5;

__attribute__((noinline)) int bump(int amount) { return local += amount; }

int main(int count, char **words) { printf("%d\n", bump(count) * bump(2)); }
