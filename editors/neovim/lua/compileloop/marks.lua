-- A sign beside each line of main code, which says whether a test runs it.

local config = require("compileloop.config")
local request = require("compileloop.request")

local M = {}

local PAUSE_MS = 150
local SIGNS = {
  passed = { text = "▎", group = "CompileLoopLinePassed", link = "DiagnosticOk" },
  failed = { text = "█", group = "CompileLoopLineFailed", link = "DiagnosticError" },
  ["not run"] = { text = "○", group = "CompileLoopLineNotRun", link = "DiagnosticWarn" },
  unknown = { text = "┊", group = "CompileLoopLineUnknown", link = "Comment" },
}

local namespace = vim.api.nvim_create_namespace("compileloop.marks")
local is_due = false

local function draw(buffer, marks)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, mark in ipairs(config.options.coverage and marks or {}) do
    local sign = SIGNS[mark.state]
    if sign and mark.line < vim.api.nvim_buf_line_count(buffer) then
      vim.api.nvim_set_hl(0, sign.group, { link = sign.link, default = true })
      -- Below the signs of diagnostics, of tests and of Git.
      local options = { sign_text = sign.text, sign_hl_group = sign.group, priority = 5 }
      vim.api.nvim_buf_set_extmark(buffer, namespace, mark.line, 0, options)
    end
  end
end

local function refresh(buffer)
  local client = config.options.coverage and vim.lsp.get_clients({ name = "compileloop", bufnr = buffer })[1]
  if not client then
    return draw(buffer, {})
  end
  local tick = vim.b[buffer].changedtick
  request(client, "marks", { uri = vim.uri_from_bufnr(buffer) }, function(found)
    if vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick then -- an edit asks again
      draw(buffer, found and found.lines or {})
    end
  end, buffer)
end

local function refresh_visible()
  is_due = false
  for _, window in ipairs(vim.api.nvim_list_wins()) do
    refresh(vim.api.nvim_win_get_buf(window))
  end
end

function M.refresh_soon()
  if config.options.coverage and not is_due then
    is_due = true
    vim.defer_fn(refresh_visible, PAUSE_MS)
  end
end

function M.toggle()
  config.options.coverage = not config.options.coverage
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    draw(buffer, {})
  end
  M.refresh_soon()
end

return M
