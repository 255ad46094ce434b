// Small routines of the kind that firmware spends its time in. They allocate nothing and call no library.
#include <stddef.h>
#include <stdint.h>

// filters.c
typedef struct {
    int16_t b0, b1, b2, a1, a2;
    int16_t x1, x2, y1, y2;
} Biquad;
typedef struct {
    int32_t predicted, step;
} Adpcm;
void fir_q15(const int16_t *in, int16_t *out, int count, const int16_t *taps, int tap_count);
void biquad_cascade(Biquad *stages, int stage_count, int16_t *samples, int count);
void fft_q15(int16_t *pairs, int count, const int16_t *twiddles);
void adpcm_encode(Adpcm *state, const int16_t *in, uint8_t *out, int count);

// control.c
typedef struct {
    int32_t proportional, integral_gain, integral, limit;
} Regulator;
typedef struct {
    Regulator flux, torque;
    uint16_t duty[3];
} Motor;
typedef struct {
    float w, x, y, z;
} Quaternion;
void cordic(int32_t angle, int16_t *cosine, int16_t *sine);
void motor_step(Motor *motor, int current_a, int current_b, int32_t angle, int wanted_torque);
void attitude_step(Quaternion *attitude, const float *gyro, const float *gravity, float seconds);

// packets.c
typedef struct {
    uint8_t state, length, received;
    uint16_t check;
    uint32_t accepted, rejected;
    uint8_t payload[255];
} Receiver;
typedef void Handler(void *context, const uint8_t *payload, int length);
uint16_t crc16(uint16_t crc, const uint8_t *bytes, size_t size);
size_t frame_packet(const uint8_t *payload, int length, uint8_t *out);
void receive(Receiver *receiver, const uint8_t *bytes, size_t size, Handler *handler, void *context);
void reed_solomon_parity(const uint8_t *bytes, int size, const uint8_t *generator, uint8_t *parity, int parity_size);
int format_fields(char *out, const char *pattern, const int32_t *fields);

// images.c
typedef struct {
    uint16_t *pixels;
    int width, height;
} Screen;
typedef struct {
    int width, height, channels, filters, input_offset, multiplier, shift;
} Layer;
void draw_line(const Screen *screen, int x0, int y0, int x1, int y1, uint16_t colour);
void blend_mask(const Screen *screen, int left, int top, const uint8_t *mask, int size, uint16_t colour);
void sobel(const uint8_t *in, uint8_t *out, int width, int height);
void convolve_int8(const Layer *layer, const int8_t *in, const int8_t *weights, int8_t *out);

// timers.c
typedef struct Timer {
    uint32_t due, period;
    void (*expire)(struct Timer *);
} Timer;
typedef struct {
    Timer *heap[64];
    int count;
} Timers;
void timer_start(Timers *timers, Timer *timer);
int timers_advance(Timers *timers, uint32_t now);

static inline int32_t clamp(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : value;
}
