// Compresses the sample with large blocks, then a repetitive text that needs the fallback sort.
#include "bzlib.h"
#include "workload.h"

static char sample[CAPACITY], packed[CAPACITY], unpacked[CAPACITY];

static void round_trip(unsigned size, int block_size, int small_memory) {
    unsigned packed_size = CAPACITY, unpacked_size = CAPACITY;
    REQUIRE(BZ2_bzBuffToBuffCompress(packed, &packed_size, sample, size, block_size, 0, 30) == BZ_OK);
    print_digest("block size", block_size, packed, packed_size);
    REQUIRE(BZ2_bzBuffToBuffDecompress(unpacked, &unpacked_size, packed, packed_size, small_memory, 0) == BZ_OK);
    REQUIRE(unpacked_size == size && !memcmp(sample, unpacked, size));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    size_t size = read_sample(argv[1], sample);
    round_trip(size * 3 / 4, 9, 0);
    round_trip(size / 8, 1, 1);
    for (int copy = 1; copy < 8; copy++)
        memcpy(sample + copy * 1000, sample, 1000);
    round_trip(8000, 2, 0);
}
