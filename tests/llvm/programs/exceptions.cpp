// Landing pads, in inline and static functions, beside code that has none.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

static std::vector<std::string> names{"ab", "cde", "f"};

static __attribute__((noinline)) int checked(int value) {
    if (value % 3 == 0)
        throw std::runtime_error(names[value % 2] + std::to_string(value));
    return value * 2;
}

__attribute__((noinline)) unsigned plain(unsigned value, unsigned rounds) {
    while (rounds--)
        value = value * 31 + (value >> 7);
    return value;
}

int main(int count, char **) {
    std::map<std::string, int> caught;
    int total = 0;
    for (int value = count; value < 20; value++) {
        try {
            total += checked(value);
        } catch (const std::exception &error) {
            caught[error.what()] = total;
        }
    }
    for (auto &[name, sum] : caught)
        std::printf("%s %u\n", name.c_str(), plain(sum, 9));
}
