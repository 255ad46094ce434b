// Functions whose prologue llc can move out of the entry block, and some where it cannot.

struct node { struct node *next; long key; };
long work(long), table[64];
void fail(void) __attribute__((noreturn));

// The copy into a saved register sinks out of the entry block.
long guarded(long *p) {
    if (!p) return 0;
    return work(1) + *p;
}

// The return block is shared, so the path with a frame gets an epilogue of its own.
void two_guards(long *p, long n) {
    if (n < 0) return;
    if (n > 100) return;
    *p = work(n);
}

// A store through an argument is known to miss the frame, and one through a loaded pointer is not.
void store_first(struct node *node, long n) {
    node->key = n;
    if (n == 1) return;
    if (n & 2) node->key = work(n);
}

void chase_first(struct node *node, long n) {
    node->next->key = n;
    if (n == 1) return;
    if (n & 2) node->key = work(n);
}

// The prologue stays outside the loop.
long walk(struct node *node) {
    long sum = 0;
    for (; node; node = node->next)
        if (node->key) sum += work(node->key);
    return sum;
}

long checked(long index) {
    if (index > 63) fail();
    return table[index];
}

long always(long n) { return work(n) ? work(n + 1) + n : n; }
