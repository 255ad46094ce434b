// What the drivers share. Each takes its input as arguments and prints sizes and digests.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (printf("line %d failed: %s\n", __LINE__, #condition), exit(1)))

enum { CAPACITY = 1 << 21 };

static inline size_t read_sample(const char *path, char *buffer) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t size = fread(buffer, 1, CAPACITY / 2, file);
    fclose(file);
    return size;
}

// A word at a time, so that the driver adds little to the executed counts.
static inline void print_digest(const char *label, int setting, const char *bytes, size_t size) {
    uint64_t digest = size;
    for (size_t at = 0; at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, bytes + at, 8);
        digest = (digest ^ word) * 0x9e3779b97f4a7c15u + (digest >> 32);
    }
    printf("%s %d: %zu bytes, %016llx\n", label, setting, size, (unsigned long long)digest);
}
