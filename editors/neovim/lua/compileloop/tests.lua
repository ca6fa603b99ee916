-- The state of each test as a sign, and the failures as a quickfix list.

local config = require("compileloop.config")
local messages = require("compileloop.messages")

local M = {}

local TITLE = "CompileLoop: failing tests"
local SIGNS = {
  ["not run"] = { text = "○", group = "CompileLoopTestNotRun", link = "Comment" },
  running = { text = "…", group = "CompileLoopTestRunning", link = "DiagnosticInfo" },
  passed = { text = "✔", group = "CompileLoopTestPassed", link = "DiagnosticOk" },
  failed = { text = "✖", group = "CompileLoopTestFailed", link = "DiagnosticError" },
  skipped = { text = "-", group = "CompileLoopTestSkipped", link = "Comment" },
  outdated = { text = "?", group = "CompileLoopTestOutdated", link = "DiagnosticWarn" },
  waiting = { text = "⏸", group = "CompileLoopTestWaiting", link = "DiagnosticWarn" },
  cancelled = { text = "⊘", group = "CompileLoopTestCancelled", link = "Comment" },
  ["does not compile"] = { text = "!", group = "CompileLoopTestNotCompiled", link = "DiagnosticError" },
}
local TALLIED =
  { "failed", "does not compile", "passed", "skipped", "running", "cancelled", "outdated", "not run", "waiting" }
local AFTER_A_NUMBER = { ["does not compile"] = "not compiled", waiting = "waiting for your agreement" }

local namespace = vim.api.nvim_create_namespace("compileloop.tests")
--- By client id, then by project and test id.
local known = {}
--- The id of our quickfix list, once the user has asked for it.
local list

local function each_test(action)
  for _, tests in pairs(known) do
    vim.iter(vim.tbl_values(tests)):each(action)
  end
end

--- A JSON null is vim.NIL or nil, depending on Neovim's version.
local function given(value)
  return value ~= vim.NIL and value or nil
end

local function real_path(file)
  return vim.uv.fs_realpath(file) or file
end

function M.draw(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  if config.options.signs == false then
    return
  end
  local file, lines = real_path(vim.api.nvim_buf_get_name(buffer)), vim.api.nvim_buf_line_count(buffer)
  each_test(function(test)
    local sign = SIGNS[test.state]
    if sign and test.file == file and test.range.start.line < lines then
      vim.api.nvim_set_hl(0, sign.group, { link = sign.link, default = true })
      -- Below the priority of diagnostics, whose signs say more.
      local mark = { sign_text = sign.text, sign_hl_group = sign.group, priority = 8 }
      vim.api.nvim_buf_set_extmark(buffer, namespace, test.range.start.line, 0, mark)
    end
  end)
end

local function name_of(test)
  local suite = test.class:match("[^/]*%.py$") or test.class:match("[^.]*$")
  return test.name == "" and suite or suite .. "." .. test.name
end

local function failures()
  local items = {}
  each_test(function(test)
    for _, failure in ipairs(test.failures) do
      local place = given(failure.location) or (test.file and test)
      local state = test.state == "failed" and "" or (" (%s)"):format(test.state)
      table.insert(items, {
        filename = place and vim.uri_to_fname(place.uri),
        lnum = place and place.range.start.line + 1,
        type = test.state == "failed" and "E" or "W",
        text = messages.one_line(("%s%s: %s"):format(name_of(test), state, failure.message:match("[^\n]*"))),
      })
    end
  end)
  table.sort(items, function(one, other)
    local function key(item)
      return ("%s %09d %s"):format(item.filename, item.lnum or 0, item.text)
    end
    return key(one) < key(other)
  end)
  return items
end

local function has_list()
  return list and vim.fn.getqflist({ id = list }).id == list
end

--- Fills our list, keeping the reader's place in it. Other lists are left alone.
local function refresh_list()
  local items, place = failures(), vim.fn.getqflist({ id = list, idx = 0 }).idx
  vim.fn.setqflist({}, "r", { id = list, title = TITLE, items = items, idx = math.min(place, #items) })
end

local function redraw(files)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local is_loaded = vim.api.nvim_buf_is_loaded(buffer)
    if is_loaded and (not files or files[real_path(vim.api.nvim_buf_get_name(buffer))]) then
      M.draw(buffer)
    end
  end
  if has_list() then
    refresh_list()
  end
end

--- Answers compileloop/tests.
function M.update(client_id, change)
  known[client_id] = known[client_id] or {}
  local tests, files = known[client_id], {}
  local function put(id, test)
    local key = change.project .. " " .. id
    files[tests[key] and tests[key].file or ""] = true
    files[test and test.file or ""] = true
    tests[key] = test
  end
  for _, id in ipairs(change.removed) do
    put(id, nil)
  end
  for _, test in ipairs(change.tests) do
    test.file = given(test.uri) and given(test.range) and real_path(vim.uri_to_fname(test.uri))
    put(test.id, test)
  end
  redraw(files)
end

function M.forget(client_id)
  known[client_id] = nil
  redraw()
end

function M.open_failures()
  if #failures() == 0 then
    return messages.tell("No test failed when it last ran.")
  elseif not has_list() or vim.fn.getqflist({ id = 0 }).id ~= list then
    vim.fn.setqflist({}, " ", { nr = "$" })
    list = vim.fn.getqflist({ id = 0 }).id
  end
  refresh_list()
  vim.cmd("botright copen")
end

--- As in "3 passed, 1 failed".
---@param ids? string[] Without them, all of the server's tests
function M.tally(client_id, ids)
  local parts = {}
  for _, state in ipairs(TALLIED) do
    local count = #vim.tbl_filter(function(test)
      return test.state == state and (ids and vim.list_contains(ids, test.id) or not ids and not test.leftOut)
    end, vim.tbl_values(known[client_id] or {}))
    if count > 0 then
      table.insert(parts, ("%d %s"):format(count, AFTER_A_NUMBER[state] or state))
    end
  end
  return #parts > 0 and table.concat(parts, ", ") or "none found"
end

return M
