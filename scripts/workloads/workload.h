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
static inline void print_digest(const char *label, int setting, const void *bytes, size_t size) {
    uint64_t digest = size;
    for (size_t at = 0; at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, 8);
        digest = (digest ^ word) * 0x9e3779b97f4a7c15u + (digest >> 32);
    }
    printf("%s %d: %zu bytes, %016llx\n", label, setting, size, (unsigned long long)digest);
}

// Drivers that make their own input draw it from here, so that it is the same on every target.
static uint32_t random_state;

static inline void seed_from(const char *argument) { random_state = (uint32_t)atoi(argument) * 2654435761u + 1; }

static inline uint32_t next_random(void) {
    random_state ^= random_state << 13;
    random_state ^= random_state >> 17;
    random_state ^= random_state << 5;
    return random_state;
}

static inline void fill_random(void *bytes, size_t size) {
    for (size_t at = 0; at < size; at++)
        ((unsigned char *)bytes)[at] = next_random() >> 24;
}
