// Fixed-point signal processing.
#include "kernels.h"

static int16_t saturate(int32_t value) { return clamp(value, INT16_MIN, INT16_MAX); }

// Four outputs at a time, so that each tap and sample is loaded once.
void fir_q15(const int16_t *in, int16_t *out, int count, const int16_t *taps, int tap_count) {
    for (int at = 0; at + 4 + tap_count <= count; at += 4) {
        int32_t sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0, x0 = in[at], x1 = in[at + 1], x2 = in[at + 2];
        for (int tap = 0; tap < tap_count; tap++) {
            int32_t weight = taps[tap], x3 = in[at + tap + 3];
            sum0 += weight * x0, sum1 += weight * x1, sum2 += weight * x2, sum3 += weight * x3;
            x0 = x1, x1 = x2, x2 = x3;
        }
        out[at] = saturate(sum0 >> 15);
        out[at + 1] = saturate(sum1 >> 15);
        out[at + 2] = saturate(sum2 >> 15);
        out[at + 3] = saturate(sum3 >> 15);
    }
}

void biquad_cascade(Biquad *stages, int stage_count, int16_t *samples, int count) {
    for (int index = 0; index < stage_count; index++) {
        Biquad s = stages[index];
        for (int at = 0; at < count; at++) {
            int32_t sum = s.b0 * samples[at] + s.b1 * s.x1 + s.b2 * s.x2 - s.a1 * s.y1 - s.a2 * s.y2;
            s.x2 = s.x1, s.x1 = samples[at];
            s.y2 = s.y1, s.y1 = samples[at] = saturate(sum >> 14);
        }
        stages[index] = s;
    }
}

// In place, by decimation in frequency. The result is scaled by 1 / count and is in bit-reversed order.
void fft_q15(int16_t *pairs, int count, const int16_t *twiddles) {
    for (int span = count / 2, stride = 1; span; span /= 2, stride *= 2)
        for (int offset = 0; offset < span; offset++) {
            int32_t cosine = twiddles[2 * offset * stride], sine = twiddles[2 * offset * stride + 1];
            for (int at = offset; at < count; at += 2 * span) {
                int16_t *a = pairs + 2 * at, *b = a + 2 * span;
                int32_t real = (a[0] - b[0]) >> 1, imaginary = (a[1] - b[1]) >> 1;
                a[0] = (a[0] + b[0]) >> 1;
                a[1] = (a[1] + b[1]) >> 1;
                b[0] = (real * cosine + imaginary * sine) >> 15;
                b[1] = (imaginary * cosine - real * sine) >> 15;
            }
        }
}

// Four bits a sample, with a step that grows after large differences and shrinks after small ones.
void adpcm_encode(Adpcm *state, const int16_t *in, uint8_t *out, int count) {
    static const uint16_t growth[8] = {230, 230, 230, 230, 307, 409, 512, 614};
    int32_t predicted = state->predicted, step = state->step;
    for (int at = 0; at < count; at++) {
        int32_t difference = in[at] - predicted, negative = difference < 0, change = step >> 3, code = 0;
        if (negative)
            difference = -difference;
        for (int32_t bit = 4, part = step; bit; bit >>= 1, part >>= 1)
            if (difference >= part)
                code |= bit, difference -= part, change += part;
        predicted = saturate(negative ? predicted - change : predicted + change);
        step = clamp(step * growth[code] >> 8, 16, 24576);
        code |= negative << 3;
        out[at / 2] = at & 1 ? out[at / 2] | code << 4 : code;
    }
    state->predicted = predicted, state->step = step;
}
