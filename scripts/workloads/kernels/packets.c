// A serial protocol: framing, checksums, error correction and text output.
#include "kernels.h"

enum { START = 0x7e };
enum { IDLE, LENGTH, PAYLOAD, CHECK_HIGH, CHECK_LOW };

uint16_t crc16(uint16_t crc, const uint8_t *bytes, size_t size) {
    while (size--) {
        crc ^= *bytes++ << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    return crc;
}

size_t frame_packet(const uint8_t *payload, int length, uint8_t *out) {
    uint16_t check = crc16(0xffff, payload, length);
    uint8_t *next = out;
    *next++ = START, *next++ = length;
    for (int at = 0; at < length; at++)
        *next++ = payload[at];
    *next++ = check >> 8, *next++ = check;
    return next - out;
}

void receive(Receiver *receiver, const uint8_t *bytes, size_t size, Handler *handler, void *context) {
    for (const uint8_t *end = bytes + size; bytes < end; bytes++)
        switch (receiver->state) {
        case IDLE:
            receiver->state = *bytes == START ? LENGTH : IDLE;
            break;
        case LENGTH:
            receiver->length = *bytes, receiver->received = 0;
            receiver->state = *bytes ? PAYLOAD : IDLE;
            break;
        case PAYLOAD:
            receiver->payload[receiver->received++] = *bytes;
            receiver->state = receiver->received == receiver->length ? CHECK_HIGH : PAYLOAD;
            break;
        case CHECK_HIGH:
            receiver->check = *bytes << 8, receiver->state = CHECK_LOW;
            break;
        default:
            receiver->state = IDLE;
            if ((receiver->check | *bytes) != crc16(0xffff, receiver->payload, receiver->length)) {
                receiver->rejected++;
                break;
            }
            receiver->accepted++;
            handler(context, receiver->payload, receiver->length);
        }
}

static uint8_t field_product(unsigned a, unsigned b) {
    unsigned product = 0;
    for (; b; b >>= 1, a = a & 0x80 ? a << 1 ^ 0x11d : a << 1)
        product ^= b & 1 ? a : 0;
    return product;
}

void reed_solomon_parity(const uint8_t *bytes, int size, const uint8_t *generator, uint8_t *parity, int parity_size) {
    for (int at = 0; at < size; at++) {
        uint8_t feedback = bytes[at] ^ parity[0];
        for (int term = 0; term < parity_size; term++)
            parity[term] = (term + 1 < parity_size ? parity[term + 1] : 0) ^ field_product(feedback, generator[term]);
    }
}

// Like sprintf, for %d and %x with an optional width.
int format_fields(char *out, const char *pattern, const int32_t *fields) {
    char *next = out;
    for (; *pattern; pattern++) {
        if (*pattern != '%') {
            *next++ = *pattern;
            continue;
        }
        char padding = *++pattern == '0' ? '0' : ' ', digits[12];
        int width = 0, count = 0;
        for (; *pattern >= '0' && *pattern <= '9'; pattern++)
            width = 10 * width + *pattern - '0';
        uint32_t base = *pattern == 'x' ? 16 : 10, negative = base == 10 && *fields < 0, value = *fields++;
        for (value = negative ? -value : value; value || !count; value /= base)
            digits[count++] = "0123456789abcdef"[value % base];
        if (negative)
            digits[count++] = '-';
        while (width-- > count)
            *next++ = padding;
        while (count)
            *next++ = digits[--count];
    }
    return next - out;
}
