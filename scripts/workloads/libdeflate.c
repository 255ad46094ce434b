// Compresses the sample with each of libdeflate's four parsers, and decompresses it again.
#include "workload.h"
#include "libdeflate.h"

static char sample[CAPACITY], packed[CAPACITY], unpacked[CAPACITY];

static void round_trip(size_t size, int level) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    REQUIRE(compressor && decompressor);
    size_t packed_size = libdeflate_deflate_compress(compressor, sample, size, packed, CAPACITY);
    print_digest("level", level, packed, packed_size);
    for (int reading = 0; reading < 3; reading++) {
        REQUIRE(!libdeflate_deflate_decompress(decompressor, packed, packed_size, unpacked, size, NULL));
        REQUIRE(!memcmp(sample, unpacked, size));
    }
    libdeflate_free_compressor(compressor);
    libdeflate_free_decompressor(decompressor);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    size_t size = read_sample(argv[1], sample);
    round_trip(size, 1);
    round_trip(size, 4);
    round_trip(size, 6);
    round_trip(size / 4, 10);
}
