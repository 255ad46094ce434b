// Compiles a Luau script many times, whole and cut short so that the parser throws, and then runs it with a seed.
#include "lua.h"
#include "luacode.h"
#include "lualib.h"
#include "workload.h"

static char script[CAPACITY];
enum { COMPILATIONS = 36 };

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    size_t size = read_sample(argv[1], script), code_size, total = 0;
    lua_CompileOptions options = {};
    for (int round = 0; round < COMPILATIONS; round++) {
        options.optimizationLevel = round % 3;
        free(luau_compile(script, round % 4 ? size : size * round / COMPILATIONS, &options, &code_size));
        total += code_size;
    }
    printf("compiled to %zu bytes\n", total);

    options.optimizationLevel = 2;
    char *code = luau_compile(script, size, &options, &code_size);
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    luaL_sandbox(state);
    luaL_sandboxthread(state);
    int failed = luau_load(state, "workload", code, code_size, 0);
    if (!failed) {
        lua_pushinteger(state, atoi(argv[2]));
        failed = lua_pcall(state, 1, 0, 0);
    }
    if (failed)
        puts(lua_tostring(state, -1));
    lua_close(state);
    free(code);
    return failed;
}
