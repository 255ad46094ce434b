// A function with scalable vector arguments must preserve more registers, which MIR does not say.
#include <arm_sve.h>
#include <stdio.h>

__attribute__((noinline)) svint32_t twice(svint32_t value) {
    __asm__ volatile("dup z8.s, #0; dup z16.s, #0; dup z23.s, #0" : : : "z8", "z16", "z23");
    return svadd_x(svptrue_b32(), value, value);
}

__attribute__((noinline)) long total(int count) {
    svint32_t kept = svindex_s32(count, 3);
    svint32_t sum = svadd_x(svptrue_b32(), twice(twice(kept)), kept);
    return svaddv(svptrue_b32(), sum);
}

int main(int count, char **words) { printf("%ld\n", total(count)); }
