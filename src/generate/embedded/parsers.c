/* Text handling: tangled control flow, early exits and recursion. */

typedef unsigned char u8;
typedef __SIZE_TYPE__ size_t;

struct sink {
    void (*field)(void *user, size_t row, size_t column, const char *text, size_t length);
    void (*error)(void *user, size_t line, size_t offset);
    void *user;
};

/* Splits delimited text. It can resume inside a quoted field, so its main cycle has two entries. */
size_t split_fields(const char *text, size_t size, char separator, char quote, int resume_quoted, char *buffer,
                    size_t room, const struct sink *sink) {
    size_t at = 0, row = 0, column = 0, line = 1, length = 0, fields = 0;
    if (resume_quoted) goto quoted;
plain:
    while (at < size) {
        char c = text[at++];
        if (c == quote) goto quoted;
        if (c == separator || c == '\n') {
            sink->field(sink->user, row, column++, buffer, length);
            length = 0, fields++;
            if (c == '\n') row++, line++, column = 0;
        } else if (c != '\r' && length < room) {
            buffer[length++] = c;
        }
    }
    return fields;
quoted:
    while (at < size) {
        char c = text[at++];
        if (c == quote && (at == size || text[at] != quote)) goto plain;
        at += c == quote, line += c == '\n';
        if (length < room) buffer[length++] = c;
    }
    sink->error(sink->user, line, at);
    return fields;
}

struct token { int kind, line, column; unsigned value; };
enum { NAME = 256, NUMBER, END };
unsigned intern(void *names, const u8 *start, size_t length, unsigned hash);

/* Turns source text into tokens, skipping nested comments. */
int scan(const u8 *p, const u8 *end, const u8 *is_letter, void *names, struct token *tokens, int room) {
    const u8 *line_start = p;
    int count = 0, line = 1;
    while (p < end && count + 1 < room) {
        const u8 *start = p;
        unsigned value = 0;
        int kind = *p++;
        if (kind == ' ' || kind == '\t') continue;
        if (kind == '\n') {
            line++, line_start = p;
            continue;
        }
        if (kind == '{') {
            for (int depth = 1; depth && p < end; p++) {
                depth += (*p == '{') - (*p == '}');
                if (*p == '\n') line++, line_start = p + 1;
            }
            continue;
        }
        if (kind >= '0' && kind <= '9') {
            for (p = start; p < end && *p >= '0' && *p <= '9'; p++) value = value * 10 + *p - '0';
            kind = NUMBER;
        } else if (is_letter[kind]) {
            for (p = start; p < end && is_letter[*p]; p++) value = value * 31 + *p;
            kind = NAME, value = intern(names, start, p - start, value);
        }
        tokens[count++] = (struct token){kind, line, start - line_start, value};
    }
    tokens[count].kind = END;
    return count;
}

struct node;
struct node *make_node(void *arena, int kind, int line, unsigned value, struct node *left, struct node *right);
void expected(const struct token *found, int kind);

/* Precedence climbing: nearly every value is live across a call. */
struct node *parse_expression(const struct token **cursor, const u8 *binding, int least, void *arena, int depth) {
    const struct token *first = (*cursor)++;
    struct node *left;
    if (depth > 200) return expected(first, END), (struct node *)0;
    if (first->kind == '(') {
        left = parse_expression(cursor, binding, 1, arena, depth + 1);
        if ((*cursor)++->kind != ')') expected(*cursor - 1, ')');
    } else if (first->kind == '-' || first->kind == '!') {
        struct node *operand = parse_expression(cursor, binding, 255, arena, depth + 1);
        left = make_node(arena, first->kind, first->line, 0, operand, 0);
    } else {
        left = make_node(arena, first->kind, first->line, first->value, 0, 0);
    }
    for (unsigned chain = 0; left; chain++) {
        int kind = (*cursor)->kind, line = (*cursor)->line;
        if (kind >= NAME || binding[kind] < least) break;
        ++*cursor;
        struct node *right = parse_expression(cursor, binding, binding[kind] + (kind != '^'), arena, depth + 1);
        left = make_node(arena, kind, line, chain, left, right);
    }
    return left;
}

/* The fewest edits, exchanges of neighbours included, that turn one string into another. */
int edit_distance(const u8 *a, int a_length, const u8 *b, int b_length, int *older, int *old, int *row, int gap,
                  int change, int give_up) {
    for (int j = 0; j <= b_length; j++) old[j] = j * gap;
    for (int i = 1; i <= a_length; i++) {
        int least = row[0] = i * gap;
        for (int j = 1; j <= b_length; j++) {
            int best = old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : change);
            if (old[j] + gap < best) best = old[j] + gap;
            if (row[j - 1] + gap < best) best = row[j - 1] + gap;
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] && older[j - 2] + change < best)
                best = older[j - 2] + change;
            row[j] = best;
            if (best < least) least = best;
        }
        if (least > give_up) return -1;
        int *spare = older;
        older = old, old = row, row = spare;
    }
    return old[b_length];
}
