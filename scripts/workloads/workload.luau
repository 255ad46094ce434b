-- Floating-point physics, trees, a priority queue, strings, buffers, coroutines and errors.
local state: number = (...) * 7919 + 1

local function random(limit: number): number
    state = state * 48271 % 2147483647
    return state % limit + 1
end

type Body = { x: number, y: number, dx: number, dy: number, mass: number }

local function orbit(steps: number): string
    local bodies: { Body } = {}
    for index = 1, 8 do
        bodies[index] = { x = random(100), y = random(100), dx = 0, dy = 0, mass = random(9) }
    end
    for _ = 1, steps do
        for index, a in bodies do
            for other = index + 1, #bodies do
                local b = bodies[other]
                local x, y = a.x - b.x, a.y - b.y
                local pull = 0.01 / math.sqrt(x * x + y * y + 1)
                a.dx -= x * pull * b.mass
                a.dy -= y * pull * b.mass
                b.dx += x * pull * a.mass
                b.dy += y * pull * a.mass
            end
            a.x += a.dx
            a.y += a.dy
        end
    end
    return string.format("%.2f %.2f", bodies[1].x, bodies[8].y)
end

local Tree = {}
Tree.__index = Tree

function Tree.new(depth: number)
    local leaf = depth == 0
    return setmetatable({
        left = if leaf then nil else Tree.new(depth - 1),
        right = if leaf then nil else Tree.new(depth - 1),
        weight = random(5),
    }, Tree)
end

function Tree:total(): number
    return self.weight + (if self.left then self.left:total() + self.right:total() else 0)
end

local function forest(trees: number): number
    local sum = 0
    for _ = 1, trees do
        sum += Tree.new(8):total()
    end
    return sum
end

local function heap_sort(size: number): number
    local heap: { number } = table.create(size)
    for at = 1, size do
        heap[at] = random(100000)
        while at > 1 and heap[at // 2] > heap[at] do
            heap[at], heap[at // 2] = heap[at // 2], heap[at]
            at //= 2
        end
    end
    table.sort(heap, function(a, b)
        return a > b
    end)
    return heap[size // 2]
end

local function words(count: number): string
    local list, seen = {}, {}
    for index = 1, count do
        list[index] = `{string.char(96 + random(26), 96 + random(26))}{random(300)}`
    end
    local text = table.concat(list, " ")
    local distinct = 0
    for word in text:gmatch("%a+%d") do
        if seen[word] then
            continue
        end
        seen[word] = true
        distinct += 1
    end
    local swapped, changes = text:gsub("(%a)(%a)", "%2%1")
    return `{distinct} {changes} {#swapped:upper():split(" ")} {swapped:sub(-12)}`
end

local function checksum(size: number): number
    local bytes = buffer.create(size)
    for at = 0, size - 4, 4 do
        buffer.writeu32(bytes, at, random(2 ^ 30))
    end
    local hash = 0
    for at = 0, size - 1 do
        hash = bit32.bxor(bit32.lrotate(hash, 5), buffer.readu8(bytes, at))
    end
    return hash
end

local function unwind(rounds: number): number
    local numbers = coroutine.wrap(function()
        while true do
            coroutine.yield(random(40))
        end
    end)
    local caught = 0
    for _ = 1, rounds do
        local ok = pcall(function(number)
            assert(number > 1, "too small")
        end, numbers())
        caught += if ok then 0 else 1
    end
    return caught
end

print("orbit", orbit(1500))
print("forest", forest(60))
print("heap", heap_sort(10000))
print("words", words(10000))
print("checksum", checksum(100000))
print("unwind", unwind(12000))
