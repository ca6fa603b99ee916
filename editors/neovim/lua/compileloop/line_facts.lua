-- What can be asked about a line: which tests run it, and which values a test sees there.

local messages = require("compileloop.messages")
local request = require("compileloop.request")

local M = {}

local namespace = vim.api.nvim_create_namespace("compileloop.values")
local edits = 0

--- As a location list, which leaves the user's quickfix list alone.
function M.show_tests(client, place)
  local window = vim.api.nvim_get_current_win()
  request(client, "testsCovering", place, function(tests)
    if not tests or #tests == 0 or not vim.api.nvim_win_is_valid(window) then
      return
    end
    local items = vim.tbl_map(function(test)
      local location = test.location ~= vim.NIL and test.location or nil
      return {
        filename = location and vim.uri_to_fname(location.uri),
        lnum = location and location.range.start.line + 1,
        type = test.failed and "E" or nil,
        text = messages.one_line(test.title),
      }
    end, tests)
    vim.fn.setloclist(window, {}, " ", { title = "CompileLoop: tests that run this line", items = items })
    vim.api.nvim_set_current_win(window)
    vim.cmd.lopen()
  end)
end

--- Any edit may change what a test sees.
local function forget_values()
  edits = edits + 1
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
end

function M.show_values(client, place)
  forget_values()
  local buffer, asked_at = vim.api.nvim_get_current_buf(), edits
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "FileChangedShellPost" }, {
    group = vim.api.nvim_create_augroup("compileloop.values", {}),
    callback = function(event)
      if vim.bo[event.buf].buftype == "" then
        forget_values()
        return true
      end
    end,
  })
  messages.flash("CompileLoop: running a test for its values")
  request(client, "values", place, function(found)
    messages.unflash()
    if not found or edits ~= asked_at or not vim.api.nvim_buf_is_loaded(buffer) then
      return
    end
    vim.api.nvim_set_hl(0, "CompileLoopValue", { link = "LspInlayHint", default = true })
    for index, value in ipairs(found.lines) do
      local text = index == 1 and ("%s  (in %s)"):format(value.text, found.test) or value.text
      local options = { virt_text = { { " " .. messages.one_line(text), "CompileLoopValue" } } }
      vim.api.nvim_buf_set_extmark(buffer, namespace, value.line, 0, options)
    end
  end)
end

return M
