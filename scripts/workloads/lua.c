// Runs a Lua script with a seed as its argument.
#include "lauxlib.h"
#include "lualib.h"
#include "workload.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    REQUIRE(luaL_loadfile(state, argv[1]) == LUA_OK);
    lua_pushinteger(state, atoi(argv[2]));
    if (lua_pcall(state, 1, 0, 0) != LUA_OK) {
        puts(lua_tostring(state, -1));
        return 1;
    }
    lua_close(state);
}
