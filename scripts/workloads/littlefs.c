// Appends to, reads, renames and removes files on a flash chip in memory, and mounts it again now and then.
#include "lfs.h"
#include "workload.h"

enum { BLOCK = 1024, BLOCKS = 512, FOLDERS = 4, FILES = 12, STEPS = 1500 };
static uint8_t flash[BLOCKS][BLOCK], payload[1500];

static int read_flash(const struct lfs_config *config, lfs_block_t block, lfs_off_t at, void *out, lfs_size_t size) {
    memcpy(out, &flash[block][at], size);
    return 0;
}

static int write_flash(const struct lfs_config *config, lfs_block_t block, lfs_off_t at, const void *in,
                       lfs_size_t size) {
    memcpy(&flash[block][at], in, size);
    return 0;
}

static int erase_flash(const struct lfs_config *config, lfs_block_t block) {
    memset(flash[block], 0xff, BLOCK);
    return 0;
}

static int sync_flash(const struct lfs_config *config) { return 0; }

static const struct lfs_config config = {
    .read = read_flash,  .prog = write_flash,   .erase = erase_flash, .sync = sync_flash,
    .read_size = 16,     .prog_size = 16,       .cache_size = 128,    .lookahead_size = 16,
    .block_size = BLOCK, .block_count = BLOCKS, .block_cycles = 50,
};

static void choose_path(char *path) {
    int folder = next_random() % FOLDERS;
    sprintf(path, "%d/log-%d", folder, (int)(next_random() % FILES));
}

// Returns how many bytes the file held before.
static long append(lfs_t *system, const char *path) {
    uint8_t buffer[200];
    lfs_file_t file;
    long size = 0;
    REQUIRE(!lfs_file_open(system, &file, path, LFS_O_RDWR | LFS_O_CREAT));
    for (lfs_ssize_t count; (count = lfs_file_read(system, &file, buffer, sizeof buffer)) > 0;)
        size += count;
    REQUIRE(lfs_file_write(system, &file, payload, next_random() % sizeof payload) >= 0);
    REQUIRE(size < 4000 || !lfs_file_truncate(system, &file, 60));
    REQUIRE(!lfs_file_close(system, &file));
    return size;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    seed_from(argv[1]);
    fill_random(payload, sizeof payload);
    lfs_t system;
    REQUIRE(!lfs_format(&system, &config) && !lfs_mount(&system, &config));
    for (int folder = 0; folder < FOLDERS; folder++)
        REQUIRE(!lfs_mkdir(&system, (char[]){'0' + folder, 0}));
    long bytes = 0, missing = 0;
    for (int step = 0; step < STEPS; step++) {
        char path[16], other[16];
        choose_path(path);
        choose_path(other);
        if (step % 8 < 6)
            bytes += append(&system, path);
        else
            missing += (step % 8 == 6 ? lfs_rename(&system, path, other) : lfs_remove(&system, path)) == LFS_ERR_NOENT;
        if (step % 100 == 99)
            REQUIRE(!lfs_unmount(&system) && !lfs_mount(&system, &config));
    }
    printf("%ld bytes read, %ld files missing, %d blocks in use\n", bytes, missing, (int)lfs_fs_size(&system));
    print_digest("flash", BLOCKS, flash, sizeof flash);
}
