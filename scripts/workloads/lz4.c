// Compresses the sample as blocks and as frames, at fast and high levels, and restores it each time.
#include "lz4.h"
#include "lz4frame.h"
#include "lz4hc.h"
#include "workload.h"

static char sample[CAPACITY], packed[CAPACITY], unpacked[CAPACITY];

static void restore_block(const char *label, int setting, int packed_size, int size) {
    REQUIRE(packed_size > 0);
    print_digest(label, setting, packed, packed_size);
    // Data is read more often than it is written.
    for (int reading = 0; reading < 3; reading++)
        REQUIRE(LZ4_decompress_safe(packed, unpacked, packed_size, CAPACITY) == size);
    REQUIRE(!memcmp(sample, unpacked, size));
}

static void frame(size_t size, int level) {
    LZ4F_preferences_t preferences = {.compressionLevel = level};
    preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
    size_t packed_size = LZ4F_compressFrame(packed, CAPACITY, sample, size, &preferences);
    REQUIRE(!LZ4F_isError(packed_size));
    print_digest("frame", level, packed, packed_size);

    LZ4F_dctx *context;
    size_t unpacked_size = CAPACITY;
    REQUIRE(!LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
    REQUIRE(LZ4F_decompress(context, unpacked, &unpacked_size, packed, &packed_size, NULL) == 0);
    REQUIRE(unpacked_size == size && !memcmp(sample, unpacked, size));
    LZ4F_freeDecompressionContext(context);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    int size = read_sample(argv[1], sample);
    for (int speed = 1; speed <= 8; speed *= 2)
        restore_block("fast", speed, LZ4_compress_fast(sample, packed, size, CAPACITY, speed), size);
    restore_block("small", 1, LZ4_compress_default(sample, packed, 60000, CAPACITY), 60000);
    restore_block("high", 2, LZ4_compress_HC(sample, packed, size, CAPACITY, 2), size);
    restore_block("high", 9, LZ4_compress_HC(sample, packed, size / 2, CAPACITY, 9), size / 2);
    restore_block("high", 11, LZ4_compress_HC(sample, packed, size / 8, CAPACITY, 11), size / 8);
    frame(size, 0);
    frame(size / 2, 4);
}
