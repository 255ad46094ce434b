-- A mix of what scripts do: arithmetic, objects, strings, sorting, coroutines, errors and compiling.
math.randomseed(...)
local random = math.random

local function sieve(limit)
  local composite, count = {}, 0
  for n = 1, limit do composite[n] = false end
  for n = 2, limit do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return count
end

local function heat(size, steps)
  local grid = {}
  for y = 1, size do
    grid[y] = {}
    for x = 1, size do grid[y][x] = random() end
  end
  for _ = 1, steps do
    for y = 2, size - 1 do
      local above, row, below = grid[y - 1], grid[y], grid[y + 1]
      for x = 2, size - 1 do row[x] = (above[x] + below[x] + row[x - 1] + row[x + 1]) / 4 end
    end
  end
  return string.format("%.9f", grid[size // 2][size // 2])
end

local Node = {}
Node.__index = Node

local function insert(node, key)
  if not node then return setmetatable({key = key}, Node) end
  if key < node.key then node.left = insert(node.left, key) else node.right = insert(node.right, key) end
  return node
end

function Node:height()
  return 1 + math.max(self.left and self.left:height() or 0, self.right and self.right:height() or 0)
end

local function tree(size)
  local root
  for _ = 1, size do root = insert(root, random(1000000)) end
  return root
end

local function heights(rounds)
  local total = 0
  for _ = 1, rounds do total = total + tree(500):height() end
  return total
end

local function words(count)
  local syllables, list = {"ka", "lo", "min", "tur", "es", "va", "pri", "o", "zen", "du"}, {}
  for index = 1, count do
    local word = ""
    for _ = 1, random(4) do word = word .. syllables[random(#syllables)] end
    list[index] = index % 9 == 0 and string.format("%s=%d", word, random(999)) or word
  end
  local text, seen, distinct = table.concat(list, " "), {}, {}
  for word in text:gmatch("%a+") do seen[word] = (seen[word] or 0) + 1 end
  for word in pairs(seen) do distinct[#distinct + 1] = word end
  table.sort(distinct, function(a, b) return seen[a] > seen[b] or seen[a] == seen[b] and a < b end)
  local swapped, pairs_found = text:gsub("(%a+)=(%d+)", function(key, value) return value + 1 .. key:upper() end)
  return #distinct, distinct[1], #swapped, pairs_found
end

local function walk(node)
  if node then
    walk(node.left)
    coroutine.yield(node.key)
    walk(node.right)
  end
end

local function generators(size)
  local root, digest = tree(size), 0
  for key in coroutine.wrap(function() walk(root) end) do
    local ok, value = pcall(function()
      if key % 7 == 0 then error("multiple of seven") end
      return (string.unpack("<I4", string.pack(">I4", key)))
    end)
    digest = (digest * 31 ~ (ok and value or #value)) & 0xffffffff
  end
  return digest
end

local function expression(depth)
  if depth == 0 then return random(2) == 1 and "x" or tostring(random(99)) end
  local operators = {" + ", " - ", " * ", " ~ ", " | "}
  return "(" .. expression(depth - 1) .. operators[random(#operators)] .. expression(depth - 1) .. ")"
end

local function compile(count)
  local total = 0
  for index = 1, count do
    local source = "local x, t = ..., {n = 0}; for i = 1, 3 do if x > i then t.n = t.n + %s end end; return t.n"
    local chunk = assert(load(source:format(expression(4))))
    total = total ~ load(string.dump(chunk))(index)
  end
  return total
end

print("sieve", sieve(60000))
print("heat", heat(40, 40))
print("trees", heights(10))
print("words", words(7000))
print("generators", generators(3000))
print("compile", compile(300))
collectgarbage("generational")
print("young trees", heights(4))
