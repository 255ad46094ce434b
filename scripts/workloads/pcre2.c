// Counts the matches of several patterns in the sample, by backtracking and with the DFA matcher.
#include "workload.h"
#include "pcre2.h"

enum { WORKSPACE = 1000, COMPILATIONS = 100 };

static char sample[CAPACITY];

static const char *const patterns[] = {
    "\\b(\\w+)e\\b \\w+t",
    "(?:\\d{1,3}\\.){3}\\d{1,3} \"GET (/[a-z]+)+\" (?:304|404)",
    "(?m)^[A-Z][^.\\n]*?(?:th|sh|ch)[^.\\n]*\\.$",
    "(?i)(?<= )[aeiou]{2,}[a-z]*(?= )",
};

static void count_matches(int number, size_t size, int by_dfa) {
    int error, workspace[WORKSPACE];
    size_t at, count = 0, length = 0;
    pcre2_code *code = NULL;
    for (int again = 0; again < COMPILATIONS; again++) {
        pcre2_code_free(code);
        REQUIRE(code = pcre2_compile((PCRE2_SPTR)patterns[number], PCRE2_ZERO_TERMINATED, 0, &error, &at, NULL));
    }
    pcre2_match_data *data = pcre2_match_data_create(32, NULL);
    const size_t *found = pcre2_get_ovector_pointer(data);
    PCRE2_SPTR text = (PCRE2_SPTR)sample;
    for (at = 0;; at = found[1], length += found[1] - found[0], count++) {
        int status = by_dfa ? pcre2_dfa_match(code, text, size, at, 0, data, NULL, workspace, WORKSPACE)
                            : pcre2_match(code, text, size, at, 0, data, NULL);
        if (status == PCRE2_ERROR_NOMATCH)
            break;
        REQUIRE(status >= 0);
    }
    printf("pattern %d, dfa %d: %zu matches, %zu bytes\n", number, by_dfa, count, length);
    pcre2_match_data_free(data);
    pcre2_code_free(code);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    size_t size = read_sample(argv[1], sample);
    for (int number = 0; number < (int)(sizeof patterns / sizeof *patterns); number++) {
        count_matches(number, size / 2, 0);
        count_matches(number, size / 8, 1);
    }
}
