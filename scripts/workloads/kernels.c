// Runs each group of the embedded-style kernels for a similar number of instructions.
#include "kernels.h"
#include "workload.h"

enum { SAMPLES = 1024, TAPS = 32, SIDE = 96 };

static void filter_sound(int rounds) {
    static int16_t sound[SAMPLES], filtered[SAMPLES], taps[TAPS], twiddles[SAMPLES / 2];
    static uint8_t packed[SAMPLES / 2];
    Biquad stages[3];
    Adpcm adpcm = {0, 16};
    for (int at = 0; at < SAMPLES; at++)
        sound[at] = (int16_t)next_random() / 4;
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = (int16_t)next_random() / 16;
    for (int at = 0; at < SAMPLES / 4; at++)
        cordic(at * 65536 / (SAMPLES / 2), &twiddles[2 * at], &twiddles[2 * at + 1]);
    for (int stage = 0; stage < 3; stage++)
        stages[stage] = (Biquad){3400, 6800, 3400, -6000 - 500 * stage, 3200};
    for (int round = 0; round < rounds; round++) {
        fir_q15(sound, filtered, SAMPLES, taps, TAPS);
        biquad_cascade(stages, 3, filtered, SAMPLES);
        adpcm_encode(&adpcm, filtered, packed, SAMPLES);
        fft_q15(filtered, SAMPLES / 2, twiddles);
        sound[round % SAMPLES] = filtered[round % SAMPLES] + packed[round % sizeof packed];
    }
    print_digest("filters", rounds, sound, sizeof sound);
}

static void control(int steps) {
    Motor motor = {{3000, 200, 0, 12000}, {2500, 150, 0, 12000}};
    Quaternion attitude = {1, 0, 0, 0};
    float gyro[3] = {0.1f, -0.2f, 0.05f}, gravity[3] = {0.6f, 0, 0.8f};
    for (int step = 0; step < steps; step++) {
        motor_step(&motor, motor.duty[0] / 8 - 4096, motor.duty[1] / 8 - 4096, step * 97, next_random() >> 21);
        if (step % 8 == 0)
            attitude_step(&attitude, gyro, gravity, 0.002f);
    }
    printf("control: %d %d %d, %.2f\n", motor.duty[0], motor.duty[1], motor.duty[2], attitude.w);
}

static void log_packet(void *text, const uint8_t *payload, int length) {
    int32_t fields[4] = {length};
    memcpy(fields + 1, payload, 12);
    format_fields(text, "length %3d: %d %08x %12d", fields);
}

static void exchange_packets(int packets) {
    static uint8_t payload[128], wire[132], generator[4], parity[4];
    static char text[80];
    static Receiver receiver;
    fill_random(payload, sizeof payload);
    fill_random(generator, sizeof generator);
    for (int packet = 0; packet < packets; packet++) {
        reed_solomon_parity(payload, 16, generator, parity, sizeof parity);
        memcpy(payload + packet % 12, parity, sizeof parity);
        size_t size = frame_packet(payload, 12 + next_random() % 100, wire);
        wire[5] ^= packet % 16 == 0;
        receive(&receiver, wire, size, log_packet, text);
    }
    printf("packets: %d accepted, %d rejected, %s\n", (int)receiver.accepted, (int)receiver.rejected, text);
}

static void process_images(int frames) {
    static uint16_t pixels[SIDE * SIDE];
    static uint8_t edges[SIDE * SIDE];
    static int8_t weights[4 * 9 * 8], features[12 * 12 * 4];
    Screen screen = {pixels, SIDE, SIDE};
    Layer layer = {12, 12, 8, 4, 3, 1 << 20, 29};
    fill_random(weights, sizeof weights);
    for (int frame = 0; frame < frames; frame++) {
        for (int shape = 0; shape < 60; shape++) {
            uint32_t bits = next_random();
            draw_line(&screen, bits & 127, bits >> 7 & 127, bits >> 14 & 127, bits >> 21 & 127, bits);
            if (shape % 4 == 0)
                blend_mask(&screen, (bits & 127) - 16, (bits >> 7 & 127) - 16, edges + SIDE * shape, 24, bits >> 9);
        }
        sobel((uint8_t *)pixels, edges, SIDE, SIDE);
        convolve_int8(&layer, (int8_t *)edges, weights, features);
    }
    print_digest("images", frames, features, sizeof features);
}

static void change_period(Timer *timer) { timer->period = 1 + (timer->period * 5 + timer->due) % 90; }

static void run_timers(int ticks) {
    static Timer pool[48];
    static Timers timers;
    int expired = 0;
    for (int index = 0; index < 48; index++) {
        pool[index] = (Timer){next_random() % 50, 1, change_period};
        timer_start(&timers, &pool[index]);
    }
    for (int now = 0; now < ticks; now++)
        expired += timers_advance(&timers, now);
    printf("timers: %d expired\n", expired);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    seed_from(argv[1]);
    filter_sound(160);
    control(120000);
    exchange_packets(5000);
    process_images(80);
    run_timers(120000);
}
