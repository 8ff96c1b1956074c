"""The steps that Redis must take atomically, so that a task has one owner at a time."""

# KEYS: the row, the replica's open rows, the owners, the index.
# ARGV: the row, its name, the replica, the row's time.
CLAIM = """
local first = redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET')
if not first then
  redis.call('SADD', KEYS[2], ARGV[2])
  redis.call('SADD', KEYS[3], ARGV[3])
  redis.call('ZADD', KEYS[4], ARGV[4], ARGV[2])
end
return first
"""

# It takes what CLAIM was given.
UNCLAIM = """
if redis.call('GET', KEYS[1]) == ARGV[1] then
  redis.call('DEL', KEYS[1])
  redis.call('SREM', KEYS[2], ARGV[2])
end
"""

# Returns the names of the rows that are no longer this replica's, and leaves those alone.
# KEYS: the replica's open rows, then each row.
# ARGV: for each row its name, its value and its time to live, which is 0 while it is open.
WRITE_OWNED = """
local lost = {}
for i = 2, #KEYS do
  local name, row, ttl = unpack(ARGV, 3 * i - 5, 3 * i - 3)
  if redis.call('SISMEMBER', KEYS[1], name) == 0 and redis.call('EXISTS', KEYS[i]) == 1 then
    table.insert(lost, name)
  elseif ttl == '0' then
    redis.call('SET', KEYS[i], row)
    redis.call('SADD', KEYS[1], name)
  else
    redis.call('SET', KEYS[i], row, 'PX', ttl)
    redis.call('SREM', KEYS[1], name)
  end
end
return lost
"""

# Returns the names that this replica has got. A repeat, after a lost reply, returns the same.
# KEYS: the dead replica's open rows, this one's, the owners. ARGV: both replicas, then the names.
ADOPT = """
local adopted = {}
for i = 3, #ARGV do
  redis.call('SMOVE', KEYS[1], KEYS[2], ARGV[i])
  if redis.call('SISMEMBER', KEYS[2], ARGV[i]) == 1 then table.insert(adopted, ARGV[i]) end
end
redis.call('SADD', KEYS[3], ARGV[2])
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SREM', KEYS[3], ARGV[1]) end
return adopted
"""

# KEYS: the row, the index. ARGV: the expected value, the new row, its name and its time.
# An empty value or row stands for none.
SWAP = """
local stored = redis.call('GET', KEYS[1])
if (stored and cjson.decode(stored).value or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then
  redis.call('DEL', KEYS[1])
  redis.call('ZREM', KEYS[2], ARGV[3])
else
  redis.call('SET', KEYS[1], ARGV[2])
  redis.call('ZADD', KEYS[2], ARGV[4], ARGV[3])
end
return 1
"""

# Takes rows that are gone off two lists. KEYS: the lists. ARGV: how a row's key begins, the names.
UNLIST = """
for i = 2, #ARGV do
  if redis.call('EXISTS', ARGV[1] .. ARGV[i]) == 0 then
    for _, list in ipairs(KEYS) do redis.call('ZREM', list, ARGV[i]) end
  end
end
"""
