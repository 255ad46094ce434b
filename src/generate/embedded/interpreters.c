/* Dispatch loops: state that is live through every case of a switch, and calls on slow paths. */

typedef unsigned char u8;
typedef long word;

struct machine {
    const u8 *code;
    const word *constants;
    word *stack, *stack_end, *globals, *heap;
    unsigned long heap_size, fuel;
};

word call_host(struct machine *, int function, word *arguments);
word fail(struct machine *, const char *why, long where);
word *grow_stack(struct machine *, word *top);

enum { HALT, SMALL, CONSTANT, LOCAL, SET_LOCAL, GLOBAL, SET_GLOBAL, FETCH, STORE, ADD, SUBTRACT, MULTIPLY, DIVIDE,
       SHIFT, LESS, JUMP, JUMP_IF_ZERO, CALL, RETURN, HOST };

/* A stack machine that keeps its top element in a variable. */
word run_stack_machine(struct machine *m, long start) {
    const u8 *code = m->code, *pc = code + start;
    const word *constants = m->constants;
    word *sp = m->stack, *frame = sp, *globals = m->globals, *heap = m->heap, top = 0;
    unsigned long fuel = m->fuel, heap_size = m->heap_size, calls = 0;
    for (;;) {
        u8 operation = pc[0], operand = pc[1];
        pc += 2;
        switch (operation) {
        case HALT: m->fuel = fuel; return top + calls;
        case SMALL: *sp++ = top, top = (signed char)operand; break;
        case CONSTANT: *sp++ = top, top = constants[operand]; break;
        case LOCAL: *sp++ = top, top = frame[operand]; break;
        case SET_LOCAL: frame[operand] = top, top = *--sp; break;
        case GLOBAL: *sp++ = top, top = globals[operand]; break;
        case SET_GLOBAL: globals[operand] = top, top = *--sp; break;
        case FETCH:
            if ((unsigned long)top + operand >= heap_size) return fail(m, "fetch", pc - code);
            top = heap[top + operand];
            break;
        case STORE:
            if ((unsigned long)top + operand >= heap_size) return fail(m, "store", pc - code);
            heap[top + operand] = sp[-1], top = sp[-2], sp -= 2;
            break;
        case ADD: top = *--sp + top; break;
        case SUBTRACT: top = *--sp - top; break;
        case MULTIPLY: top = *--sp * top; break;
        case DIVIDE:
            if (!top) return fail(m, "division", pc - code);
            top = *--sp / top;
            break;
        case SHIFT: top = *--sp >> (top & 31); break;
        case LESS: top = *--sp < top; break;
        case JUMP:
            if (!--fuel) return fail(m, "fuel", pc - code);
            pc += 2 * (signed char)operand;
            break;
        case JUMP_IF_ZERO: pc += top ? 0 : 2 * operand, top = *--sp; break;
        case CALL:
            if (__builtin_expect(sp + 260 > m->stack_end, 0)) {
                long used = sp - frame;
                sp = grow_stack(m, sp), frame = sp - used;
            }
            sp[0] = pc - code, sp[1] = sp - frame;
            frame = sp += 2, pc = code + constants[operand], calls++;
            break;
        case RETURN: sp = frame - 2, pc = code + sp[0], frame = sp - sp[1]; break;
        case HOST: *sp = top, top = call_host(m, operand, sp); break;
        default: return fail(m, "operation", pc - code);
        }
    }
}

/* Threaded code for a machine with six registers of its own. */
word run_threaded(const u8 *pc, word *memory, word mask, struct machine *host) {
    static const void *const handlers[] = {&&stop, &&load, &&save, &&mix, &&swap, &&repeat, &&scale, &&trap};
    word a = 0, b = 1, x = 0, y = 0, count = memory[0], carry = 0, steps = 0;
#define NEXT steps++, pc += 2; goto *handlers[pc[0] & 7]
    goto *handlers[pc[0] & 7];
load: a = memory[(x + pc[1]) & mask], x++; NEXT;
save: memory[(y + pc[1]) & mask] = a, y++; NEXT;
mix: a += b + carry, carry = a < b; NEXT;
swap: { word held = a; a = b, b = x, x = y, y = held; } NEXT;
repeat: if (--count > 0) pc -= 2 * pc[1]; NEXT;
scale: b = b * pc[1] + (a >> 8); NEXT;
trap: count = call_host(host, pc[1], memory + (a & mask)); NEXT;
stop: return a ^ b ^ x ^ y ^ steps;
}

struct step { u8 kind, low, high; short next, other; };
enum { RANGE, FORK, ACCEPT };

/* Runs every path of a pattern automaton at once. Returns the longest match. */
long match_longest(const struct step *steps, const u8 *text, long length, short *now, short *later, long *seen) {
    long best = -1;
    int active = 1;
    now[0] = 0;
    for (long at = 0; active && at <= length; at++) {
        int waiting = 0, byte = at < length ? text[at] : -1;
        for (int i = 0; i < active; i++) {
            const struct step *step = &steps[now[i]];
            if (seen[now[i]] == at) continue;
            seen[now[i]] = at;
            if (step->kind == FORK) now[active++] = step->next, now[active++] = step->other;
            else if (step->kind == ACCEPT) best = at;
            else if (byte >= step->low && byte <= step->high) later[waiting++] = step->next;
        }
        short *held = now;
        now = later, later = held, active = waiting;
    }
    return best;
}
