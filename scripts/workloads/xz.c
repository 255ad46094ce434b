// Compresses the sample with LZMA's fast and normal modes, and decompresses it again.
#include "workload.h"
#include "lzma.h"

static char sample[CAPACITY], packed[CAPACITY], unpacked[CAPACITY];

static size_t finish(lzma_stream *stream, const char *in, size_t size, char *out) {
    stream->next_in = (const uint8_t *)in, stream->avail_in = size;
    stream->next_out = (uint8_t *)out, stream->avail_out = CAPACITY;
    REQUIRE(lzma_code(stream, LZMA_FINISH) == LZMA_STREAM_END);
    size_t written = stream->total_out;
    lzma_end(stream);
    return written;
}

static void round_trip(size_t size, int level) {
    lzma_options_lzma options;
    lzma_stream stream = LZMA_STREAM_INIT;
    REQUIRE(!lzma_lzma_preset(&options, level));
    options.dict_size = 1 << 19;
    REQUIRE(lzma_alone_encoder(&stream, &options) == LZMA_OK);
    size_t packed_size = finish(&stream, sample, size, packed);
    print_digest("level", level, packed, packed_size);
    for (int reading = 0; reading < 2; reading++) {
        REQUIRE(lzma_alone_decoder(&stream, UINT64_MAX) == LZMA_OK);
        REQUIRE(finish(&stream, packed, packed_size, unpacked) == size && !memcmp(sample, unpacked, size));
    }
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    size_t size = read_sample(argv[1], sample);
    round_trip(size, 1);
    round_trip(size / 4, 6);
}
