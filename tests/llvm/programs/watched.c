// More variables than registers, live across calls. It prints their values after each place where a debugger stops.
int printf(const char *, ...);
typedef unsigned long word;

__attribute__((weak)) void stop(void) {}
__attribute__((weak)) word mix(word x) { return x * 2654435761u + 12345; }

#define SHOW() printf("%lu %lu %lu %lu %lu %lu %lu %lu %lu %lu %lu %lu\n", a, b, c, d, e, f, g, h, i, j, k, l)

__attribute__((weak)) word churn(word seed, int rounds) {
  word a = mix(seed), b = mix(a), c = mix(b), d = mix(c), e = mix(d), f = mix(e);
  word g = mix(f), h = mix(g), i = mix(h), j = mix(i), k = mix(j), l = mix(k);
  while (rounds--) {
    stop();
    SHOW();
    if (a & 64)
      a += mix(l), c ^= b, e += d * f, g -= h;
    else
      b += mix(k), d ^= c, i += j * a, k -= l;
    stop();
    SHOW();
    f += mix(e), h ^= g, j += i, l ^= k;
  }
  return a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j ^ k ^ l;
}

int main(void) { return churn(7, 3) == 0; }
