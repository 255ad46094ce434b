/* Hash functions: wide states that stay live through long, branch-free rounds. */

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef __SIZE_TYPE__ size_t;

static u32 rotate32(u32 x, int by) { return x << by | x >> (32 - by); }
static u64 rotate64(u64 x, int by) { return x << by | x >> (64 - by); }

/* Eight words of state, in the manner of SHA-2. */
void compress_block(u32 state[8], const u32 *schedule, const u32 *constants, int rounds) {
    u32 a = state[0], b = state[1], c = state[2], d = state[3];
    u32 e = state[4], f = state[5], g = state[6], h = state[7];
    for (int round = 0; round < rounds; round++) {
        u32 choice = g ^ (e & (f ^ g));
        u32 majority = (a & b) | (c & (a | b));
        u32 left = h + (rotate32(e, 5) ^ rotate32(e, 17) ^ rotate32(e, 27)) + choice;
        u32 right = (rotate32(a, 9) ^ rotate32(a, 20) ^ rotate32(a, 29)) + majority;
        left += schedule[round] + constants[round];
        h = g, g = f, f = e, e = d + left;
        d = c, c = b, b = a, a = left + right;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

#define STIR(a, b, c, d)                  \
    x[a] += x[b], x[d] = rotate32(x[d] ^ x[a], 13), \
    x[c] += x[d], x[b] = rotate32(x[b] ^ x[c], 9)

/* Sixteen words of state: more than either target has registers. */
void stir_square(u32 out[16], const u32 in[16], int rounds) {
    u32 x[16];
#pragma clang loop unroll(full)
    for (int i = 0; i < 16; i++) x[i] = in[i];
    do {
        STIR(0, 4, 8, 12), STIR(1, 5, 9, 13), STIR(2, 6, 10, 14), STIR(3, 7, 11, 15);
        STIR(0, 5, 10, 15), STIR(1, 6, 11, 12), STIR(2, 7, 8, 13), STIR(3, 4, 9, 14);
    } while (--rounds > 0);
#pragma clang loop unroll(full)
    for (int i = 0; i < 16; i++) out[i] = x[i];
}

/* Four lanes and wide constants that can be rebuilt instead of kept. */
u64 hash_lanes(const u64 *words, size_t count, u64 seed) {
    const u64 k1 = 0xd6e8feb86659fd93, k2 = 0xa3b195354a39b70d, k3 = 0x1b03738712fad5c9;
    u64 a = seed + k1, b = seed ^ k2, c = seed - k3, d = ~seed;
    size_t at = 0;
    for (; at + 4 <= count; at += 4) {
        a = rotate64(a + words[at] * k1, 29) ^ d;
        b = rotate64(b + words[at + 1] * k2, 33) ^ a;
        c = rotate64(c + words[at + 2] * k3, 23) ^ b;
        d = rotate64(d + words[at + 3] * k1, 41) ^ c;
    }
    for (; at < count; at++) a = (a ^ words[at]) * k2;
    return (a ^ b >> 31) * k3 + (c ^ d >> 27) + count;
}

struct entry { const char *key; size_t length; u32 hash; void *value; };
struct table { struct entry *entries; u32 mask, used, longest_probe; };
int same_bytes(const char *, const char *, size_t);
void grow_table(struct table *);

/* Open addressing in which an entry far from home displaces a nearer one. */
void *table_insert(struct table *table, const char *key, size_t length, void *value) {
    u32 hash = 0x2545f491;
    for (size_t i = 0; i < length; i++) hash = rotate32(hash, 5) * 33 ^ (u8)key[i];
    if (__builtin_expect(table->used * 4 > table->mask * 3, 0)) grow_table(table);
    struct entry moving = {key, length, hash, value};
    for (u32 at = hash, distance = 0;; at++, distance++) {
        struct entry *here = &table->entries[at & table->mask];
        if (!here->key) {
            *here = moving;
            table->used++;
            if (distance > table->longest_probe) table->longest_probe = distance;
            return value;
        }
        if (here->hash == hash && here->length == length && same_bytes(here->key, key, length)) return here->value;
        u32 theirs = (at - here->hash) & table->mask;
        if (theirs < distance) {
            struct entry displaced = *here;
            *here = moving;
            moving = displaced;
            distance = theirs;
        }
    }
}

void emit_chunk(void *sink, const u8 *start, size_t length, u32 checksum);

/* Cuts a stream where a rolling hash says so, with a rare call in a hot loop. */
size_t cut_chunks(const u8 *data, size_t size, const u32 *gears, u32 mask, size_t least, size_t most, void *sink) {
    size_t start = 0, chunks = 0;
    u32 rolling = 0, low = 1, high = 0;
    for (size_t at = 0; at < size; at++) {
        rolling = (rolling << 1) + gears[data[at]];
        low += data[at];
        high += low;
        size_t length = at + 1 - start;
        if (__builtin_expect((length >= least && !(rolling & mask)) || length == most, 0)) {
            emit_chunk(sink, data + start, length, high << 16 ^ low);
            start = at + 1, low = 1, high = 0, chunks++;
        }
    }
    return chunks;
}
