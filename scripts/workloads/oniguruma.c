// Compiles patterns with back-references, look-around, Unicode properties and case folding, and finds every match.
#include "oniguruma.h"
#include "workload.h"

enum { COMPILATIONS = 40 };
static char text[CAPACITY];
static const char *const patterns[] = {
    "\\b(?<word>\\w+) \\k<word>\\b",
    "(?i)\\b(?:the|tea|ant|ion|she)[a-z]*(?=[ .])",
    "^(\\d+) (\\d{1,3}(?:\\.\\d{1,3}){3}) \"GET ((?:/[^/\"]+)+)\" ([34]\\d\\d)$",
    "(?<![a-z])\\p{Lu}\\p{Ll}+(?: \\p{Ll}{2,5}?)+\\.",
};

static regex_t *compile(const char *pattern) {
    regex_t *regex;
    const UChar *start = (const UChar *)pattern;
    REQUIRE(onig_new(&regex, start, start + strlen(pattern), 0, ONIG_ENCODING_UTF8, ONIG_SYNTAX_RUBY, NULL) == 0);
    return regex;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    size_t size = read_sample(argv[1], text) / 2;
    // Oniguruma requires valid UTF-8.
    for (size_t at = 0; at < size; at++)
        text[at] &= 127;
    REQUIRE(onig_initialize((OnigEncoding[]){ONIG_ENCODING_UTF8}, 1) == 0);
    OnigRegion *found = onig_region_new();
    const UChar *start = (const UChar *)text, *end = start + size;
    for (size_t index = 0; index < sizeof patterns / sizeof *patterns; index++) {
        for (int round = 0; round < COMPILATIONS; round++)
            onig_free(compile(patterns[index]));
        regex_t *regex = compile(patterns[index]);
        long matches = 0, length = 0;
        for (int at = 0; onig_search(regex, start, end, start + at, end, found, 0) >= 0; at = found->end[0])
            matches++, length += found->end[0] - found->beg[0];
        printf("pattern %zu: %ld matches, %ld bytes\n", index, matches, length);
        onig_free(regex);
    }
}
