-- The options given to setup(), checked once.

local M = {}

---@type compileloop.Options?
M.options = nil

local function is_strings(value)
  return vim.islist(value)
    and vim.iter(value):all(function(item)
      return type(item) == "string" and item ~= ""
    end)
end

local SWITCH = {
  "true or false",
  function(value)
    return type(value) == "boolean"
  end,
}
local EXPECTED = {
  cmd = {
    'a list such as { "compileloop", "lsp" }',
    function(value)
      return is_strings(value) and #value > 0
    end,
  },
  python = {
    "the path of a Python",
    function(value)
      return type(value) == "string"
    end,
  },
  trusted = {
    "a list of folders, a function or a boolean",
    function(value)
      return type(value) == "boolean" or type(value) == "function" or is_strings(value)
    end,
  },
  signs = SWITCH,
  coverage = SWITCH,
  settings = {
    'a table such as { buildMode = "compile" }',
    function(value)
      return type(value) == "table" and value[1] == nil
    end,
  },
}

function M.set(options)
  if type(options) ~= "table" then
    error("compileloop: setup() takes a table of options. See :help compileloop-setup", 0)
  end
  for name, value in pairs(options) do
    local expected = EXPECTED[name]
    if not expected then
      local known = "The options are cmd, python, trusted, signs, coverage and settings; the server's settings go in the last."
      error(("compileloop: setup() has no option %q. %s"):format(name, known), 0)
    elseif not expected[2](value) then
      error(("compileloop: the option %q must be %s."):format(name, expected[1]), 0)
    end
  end
  M.options = vim.tbl_extend("keep", vim.deepcopy(options), { settings = vim.empty_dict() })
end

--- What the server is told about trust: true, a list of folders, or false to make it ask.
function M.trusted(root)
  local trusted = M.options.trusted
  if type(trusted) == "function" then
    return trusted(root) == true
  elseif type(trusted) == "table" then
    return vim.tbl_map(function(folder)
      return vim.fs.abspath(vim.fs.normalize(folder, { expand_env = false }))
    end, trusted)
  end
  return trusted == true
end

return M
