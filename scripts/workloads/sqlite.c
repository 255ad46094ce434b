// Runs a file of SQL on an in-memory database and prints every row. Its parameter ?1 is a seed.
#include "sqlite3.h"
#include "workload.h"

static char script[CAPACITY];

static void print_rows(sqlite3_stmt *statement) {
    while (sqlite3_step(statement) == SQLITE_ROW) {
        for (int column = 0; column < sqlite3_column_count(statement); column++) {
            const char *text = (const char *)sqlite3_column_text(statement, column);
            printf("%s|", text ? text : "NULL");
        }
        putchar('\n');
    }
}

int main(int argc, char **argv) {
    sqlite3 *database;
    REQUIRE(argc == 3 && read_sample(argv[1], script));
    REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
    for (const char *rest = script; *rest;) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(database, rest, -1, &statement, &rest) == SQLITE_OK && statement) {
            if (sqlite3_bind_parameter_count(statement))
                sqlite3_bind_int(statement, 1, atoi(argv[2]));
            print_rows(statement);
            sqlite3_finalize(statement);
        }
        if (sqlite3_errcode(database) != SQLITE_OK) {
            puts(sqlite3_errmsg(database));
            return 1;
        }
    }
    return sqlite3_close(database);
}
