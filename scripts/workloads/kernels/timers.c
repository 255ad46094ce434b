// Periodic software timers in a binary heap. The clock may wrap round.
#include "kernels.h"

static int before(uint32_t a, uint32_t b) { return (int32_t)(a - b) < 0; }

void timer_start(Timers *timers, Timer *timer) {
    int at = timers->count++;
    for (; at && before(timer->due, timers->heap[(at - 1) / 2]->due); at = (at - 1) / 2)
        timers->heap[at] = timers->heap[(at - 1) / 2];
    timers->heap[at] = timer;
}

static Timer *take_first(Timers *timers) {
    Timer *first = timers->heap[0], *last = timers->heap[--timers->count];
    int at = 0;
    for (int child = 1; child < timers->count; at = child, child = 2 * at + 1) {
        child += child + 1 < timers->count && before(timers->heap[child + 1]->due, timers->heap[child]->due);
        if (!before(timers->heap[child]->due, last->due))
            break;
        timers->heap[at] = timers->heap[child];
    }
    timers->heap[at] = last;
    return first;
}

int timers_advance(Timers *timers, uint32_t now) {
    int expired = 0;
    for (; timers->count && !before(now, timers->heap[0]->due); expired++) {
        Timer *timer = take_first(timers);
        timer->expire(timer);
        timer->due += timer->period;
        if (timer->period)
            timer_start(timers, timer);
    }
    return expired;
}
