/* Compression and signal coding: bit buffers, byte-sized operands and short inner loops. */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

/* Replaces repeats by references, which it finds through hash chains. */
int pack_repeats(const u8 *in, int size, u8 *out, int room, int *heads, int *chain, int window, int effort) {
    int written = 0, flags_at = 0, flag = 8;
    for (int at = 0; at < size;) {
        int best = 2, distance = 0, limit = size - at < 258 ? size - at : 258;
        if (limit >= 3) {
            u32 hash = (in[at] | in[at + 1] << 8 | in[at + 2] << 16) * 0x6b43a9b5u >> 19;
            int tries = effort;
            for (int earlier = heads[hash]; earlier >= 0 && at - earlier < window && tries--;
                 earlier = chain[earlier & (window - 1)]) {
                int length = 0;
                while (length < limit && in[earlier + length] == in[at + length]) length++;
                if (length > best) best = length, distance = at - earlier;
            }
            chain[at & (window - 1)] = heads[hash], heads[hash] = at;
        }
        if (written + 4 > room) return -1;
        if (flag == 8) out[flags_at = written++] = 0, flag = 0;
        if (distance) {
            out[flags_at] |= 1 << flag;
            out[written++] = best - 3, out[written++] = distance, out[written++] = distance >> 8;
            at += best;
        } else {
            out[written++] = in[at++];
        }
        flag++;
    }
    return written;
}

struct reader { const u8 *next, *end; u32 bits; int held; };
struct prefix_code { u16 quick[256], counts[16], symbols[288]; };
int refill(struct reader *);

/* Decodes prefix codes: short ones by table, long ones bit by bit. */
int decode_symbols(struct reader *reader, const struct prefix_code *code, u16 *out, int room, int stop, u32 *tally) {
    const u8 *next = reader->next, *end = reader->end;
    u32 bits = reader->bits;
    int held = reader->held, written = 0;
    while (written < room) {
        for (; held < 16; held += 8) {
            if (__builtin_expect(next == end, 0)) {
                if (!refill(reader)) return -1;
                next = reader->next, end = reader->end;
            }
            bits |= (u32)*next++ << held;
        }
        int entry = code->quick[bits & 255], length = entry & 15, symbol = entry >> 4;
        if (!length) {
            int offset = 0, skipped = 0;
            for (length = 1;; length++) {
                if (length == 16) return -2;
                offset = 2 * offset + (bits >> (length - 1) & 1);
                if (offset < code->counts[length]) break;
                offset -= code->counts[length], skipped += code->counts[length];
            }
            symbol = code->symbols[skipped + offset];
        }
        bits >>= length, held -= length;
        if (symbol == stop) break;
        out[written++] = symbol, tally[length]++;
    }
    *reader = (struct reader){next, end, bits, held};
    return written;
}

/* A binary arithmetic coder that averages two adaptive models. */
int code_bits(const u8 *in, int size, u8 *out, int room, u16 *alone, u16 *after, int fast, int slow) {
    u32 low = 0, high = ~0u;
    int written = 0, previous = 0;
    for (int at = 0; at < size; previous = in[at++]) {
        for (int place = 7, context = 1; place >= 0; place--) {
            u16 *first = alone + context, *second = after + previous * 256 + context;
            int bit = in[at] >> place & 1, aim = bit ? 65535 : 0;
            u32 middle = low + ((high - low) >> 12) * ((*first + *second) >> 5);
            if (bit) high = middle;
            else low = middle + 1;
            *first += (aim - *first) >> fast, *second += (aim - *second) >> slow;
            context = 2 * context + bit;
            for (; (low ^ high) >> 24 == 0; low <<= 8, high = high << 8 | 255) {
                if (written == room) return -1;
                out[written++] = high >> 24;
            }
        }
    }
    return written;
}

/* An eight-point integer transform down each column of a block. */
void transform_columns(const short *in, int in_stride, short *out, int out_stride, int columns, int shift) {
    int half = 1 << shift >> 1;
    for (int column = 0; column < columns; column++, in++, out++) {
        int sums[4], gaps[4];
#pragma clang loop unroll(full)
        for (int i = 0; i < 4; i++) {
            sums[i] = in[i * in_stride] + in[(7 - i) * in_stride];
            gaps[i] = in[i * in_stride] - in[(7 - i) * in_stride];
        }
        int outer = sums[0] - sums[3], inner = sums[1] - sums[2];
        out[0] = (181 * (sums[0] + sums[1] + sums[2] + sums[3]) + half) >> shift;
        out[1 * out_stride] = (251 * gaps[0] + 213 * gaps[1] + 142 * gaps[2] + 50 * gaps[3] + half) >> shift;
        out[2 * out_stride] = (237 * outer + 98 * inner + half) >> shift;
        out[3 * out_stride] = (213 * gaps[0] - 50 * gaps[1] - 251 * gaps[2] - 142 * gaps[3] + half) >> shift;
        out[4 * out_stride] = (181 * (sums[0] - sums[1] - sums[2] + sums[3]) + half) >> shift;
        out[5 * out_stride] = (142 * gaps[0] - 251 * gaps[1] + 50 * gaps[2] + 213 * gaps[3] + half) >> shift;
        out[6 * out_stride] = (98 * outer - 237 * inner + half) >> shift;
        out[7 * out_stride] = (50 * gaps[0] - 142 * gaps[1] + 213 * gaps[2] - 251 * gaps[3] + half) >> shift;
    }
}

static u8 clamp(int value) { return value < 0 ? 0 : value > 255 ? 255 : value; }

/* Planar luma and half-width chroma to packed colour. */
void to_colour(const u8 *luma, const u8 *blue, const u8 *red, u8 *out, int width, int height, int luma_stride,
               int chroma_stride, int out_stride) {
    for (int y = 0; y < height; y++, luma += luma_stride, out += out_stride)
        for (int x = 0; x < width; x++) {
            int at = y / 2 * chroma_stride + x / 2, u = blue[at] - 128, v = red[at] - 128, level = luma[x] << 10;
            out[3 * x] = clamp((level + 1436 * v) >> 10);
            out[3 * x + 1] = clamp((level - 352 * u - 731 * v) >> 10);
            out[3 * x + 2] = clamp((level + 1815 * u) >> 10);
        }
}
