// Holds a program's block counters. Each process maps a file of its own over them,
// so the counts survive however it ends. The build defines BYTES and FILE_PATTERN.

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// The largest page size of the supported machines.
enum { PAGE = 1 << 16, SIZE = (BYTES / PAGE + 1) * PAGE };

__attribute__((aligned(PAGE))) char __overspill_counters[SIZE];
unsigned __overspill_note;

static void map_new_file(void) {
  char name[] = FILE_PATTERN;
  int file = mkstemp(name);
  if (file < 0 || ftruncate(file, SIZE) != 0 ||
      mmap(__overspill_counters, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
    abort();
  close(file);
}

__attribute__((constructor(101))) static void start(void) {
  map_new_file();
  pthread_atfork(0, 0, map_new_file);
}
