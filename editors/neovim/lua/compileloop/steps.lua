-- A repair's steps as they happen, for whoever wants to watch a model or an agent at work.

local request = require("compileloop.request")

local M = {}

---@type { buffer: integer, client_id: integer }?
local watched

function M.update(client_id, status)
  if not watched or watched.client_id ~= client_id or not vim.api.nvim_buf_is_loaded(watched.buffer) then
    return
  end
  local is_running = status and status.state == "repairing"
  local texts = vim.list_slice(status and status.steps or {})
  table.insert(texts, is_running and "… running. c cancels, q closes" or "No repair is running. q closes")
  local buffer, old_count = watched.buffer, vim.api.nvim_buf_line_count(watched.buffer)
  local following = vim.tbl_filter(function(window)
    return vim.api.nvim_win_get_cursor(window)[1] == old_count
  end, vim.fn.win_findbuf(buffer))
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, texts)
  vim.bo[buffer].modifiable = false
  for _, window in ipairs(following) do
    vim.api.nvim_win_set_cursor(window, { #texts, 0 })
  end
end

---@param client vim.lsp.Client
function M.open(client)
  if watched then
    pcall(vim.api.nvim_buf_delete, watched.buffer, { force = true })
  end
  vim.cmd("botright 12new")
  vim.cmd("setlocal buftype=nofile bufhidden=wipe noswapfile nobuflisted nomodeline linebreak")
  watched = { buffer = vim.api.nvim_get_current_buf(), client_id = client.id }
  vim.keymap.set("n", "c", function()
    request(client, "cancel", {})
  end, { buffer = true, nowait = true, desc = "CompileLoop: cancel" })
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = true, nowait = true, desc = "CompileLoop: close" })
  M.update(client.id, require("compileloop.status").latest[client.id])
end

return M
