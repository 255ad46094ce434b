/* Sorting and graph search: loops around indirect calls, and many arrays in use at once. */

typedef __SIZE_TYPE__ size_t;
typedef int (*order)(const void *, const void *, void *context);

/* A stable merge sort without recursion. Returns whichever array holds the result. */
void **merge_sort(void **items, void **spare, size_t count, order compare, void *context) {
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t start = 0; start < count; start += 2 * width) {
            size_t middle = start + width < count ? start + width : count;
            size_t end = middle + width < count ? middle + width : count;
            size_t left = start, right = middle;
            for (size_t out = start; out < end; out++) {
                int take_left = right == end || (left < middle && compare(items[left], items[right], context) <= 0);
                spare[out] = items[take_left ? left++ : right++];
            }
        }
        void **held = items;
        items = spare, spare = held;
    }
    return items;
}

/* Sorts the suffixes of a text by three-way partition on one byte at a time. */
void sort_suffixes(const unsigned char *text, int size, int *suffixes, int low, int high, int depth, long *budget) {
    while (high - low > 1 && *budget > 0) {
        int sample = suffixes[low + (high - low) / 2] + depth, pivot = sample < size ? text[sample] : -1;
        int less = low, at = low, greater = high;
        while (at < greater) {
            int suffix = suffixes[at], byte = suffix + depth < size ? text[suffix + depth] : -1;
            if (byte < pivot) suffixes[at++] = suffixes[less], suffixes[less++] = suffix;
            else if (byte > pivot) suffixes[at] = suffixes[--greater], suffixes[greater] = suffix;
            else at++;
        }
        *budget -= high - low;
        sort_suffixes(text, size, suffixes, low, less, depth, budget);
        sort_suffixes(text, size, suffixes, greater, high, depth, budget);
        if (pivot < 0) return;
        low = less, high = greater, depth++;
    }
}

struct graph { const int *starts, *targets; const unsigned *lengths; };
struct queued { unsigned distance; int node; };

/* Shortest paths with a binary heap. Returns how many nodes it settled. */
int shortest_paths(const struct graph *graph, int source, int goal, unsigned *distances, int *parents,
                   struct queued *heap) {
    const int *starts = graph->starts, *targets = graph->targets;
    const unsigned *lengths = graph->lengths;
    int size = 1, settled = 0;
    heap[0] = (struct queued){distances[source] = 0, source};
    while (size) {
        struct queued nearest = heap[0], last = heap[--size];
        int hole = 0;
        for (int child = 1; child < size; hole = child, child = 2 * child + 1) {
            child += child + 1 < size && heap[child + 1].distance < heap[child].distance;
            if (last.distance <= heap[child].distance) break;
            heap[hole] = heap[child];
        }
        heap[hole] = last;
        if (nearest.distance > distances[nearest.node]) continue;
        settled++;
        if (nearest.node == goal) break;
        for (int edge = starts[nearest.node]; edge < starts[nearest.node + 1]; edge++) {
            struct queued next = {nearest.distance + lengths[edge], targets[edge]};
            if (next.distance >= distances[next.node]) continue;
            distances[next.node] = next.distance, parents[next.node] = nearest.node;
            for (hole = size++; hole && heap[(hole - 1) / 2].distance > next.distance; hole = (hole - 1) / 2)
                heap[hole] = heap[(hole - 1) / 2];
            heap[hole] = next;
        }
    }
    return settled;
}

struct game;
int list_moves(struct game *, unsigned *moves);
int appraise(const struct game *);
unsigned play(struct game *, unsigned move);
void take_back(struct game *, unsigned move, unsigned undo);

/* Game-tree search with pruning, whose leaves need none of the saved registers. */
int best_score(struct game *game, int depth, int floor, int ceiling, unsigned *moves, unsigned *history) {
    if (depth <= 0) return appraise(game);
    int count = list_moves(game, moves), best = -30000 - depth;
    for (int i = 0; i < count && floor < ceiling; i++) {
        unsigned move = moves[i], undo = play(game, move);
        int score = -best_score(game, depth - 1 - (i > 3), i ? -floor - 1 : -ceiling, -floor, moves + count, history);
        if (i && score > floor) score = -best_score(game, depth - 1, -ceiling, -floor, moves + count, history);
        take_back(game, move, undo);
        if (score > best) best = score;
        if (score > floor) floor = score, history[move & 4095] += depth * depth;
    }
    return best;
}
