// Encodes and decodes synthetic sound as speech (SILK), as music (CELT) and as both, losing a few packets.
#include "opus.h"
#include "workload.h"

enum { RATE = 48000, FRAME = 960, FRAMES = 50, PACKET = 1275 };
static opus_int16 sound[2 * FRAME * FRAMES], decoded[2 * FRAME * FRAMES];

// A sawtooth whose pitch glides, through a resonance, with bursts of noise: roughly a voice.
static void synthesise(void) {
    int phase = 0, last = 0, before_last = 0;
    for (int at = 0; at < FRAME * FRAMES; at++) {
        int noise = (int)(next_random() >> 22) - 512, voiced = at / 6000 % 4 != 3;
        phase = (phase + 160 + at % 9000 / 100) & 0xffff;
        int now = (voiced ? (phase - 32768) / 256 + noise / 32 : noise / 2) + (last * 245 - before_last * 119) / 128;
        before_last = last;
        last = now;
        sound[2 * at] = now;
        sound[2 * at + 1] = before_last / 2 + noise;
    }
}

static void round_trip(int application, int channels, int bitrate, int complexity) {
    int error;
    OpusEncoder *encoder = opus_encoder_create(RATE, channels, application, &error);
    OpusDecoder *decoder = opus_decoder_create(RATE, channels, &error);
    REQUIRE(encoder && decoder);
    opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bitrate));
    opus_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(complexity));
    if (application == OPUS_APPLICATION_VOIP)
        opus_encoder_ctl(encoder, OPUS_SET_SIGNAL(OPUS_SIGNAL_VOICE));
    for (int frame = 0; frame < FRAMES; frame++) {
        unsigned char packet[PACKET];
        int at = frame * FRAME * channels, lost = frame % 17 == 16;
        int size = opus_encode(encoder, sound + at, FRAME, packet, PACKET);
        REQUIRE(size > 0 && opus_decode(decoder, lost ? NULL : packet, size, decoded + at, FRAME, 0) == FRAME);
    }
    print_digest("bitrate", bitrate, decoded, sizeof *decoded * FRAME * FRAMES * channels);
    opus_encoder_destroy(encoder);
    opus_decoder_destroy(decoder);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    seed_from(argv[1]);
    synthesise();
    round_trip(OPUS_APPLICATION_VOIP, 1, 12000, 5);
    round_trip(OPUS_APPLICATION_VOIP, 1, 32000, 2);
    round_trip(OPUS_APPLICATION_AUDIO, 2, 128000, 9);
}
