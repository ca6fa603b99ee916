-- Speaks to the user without taking keys from someone who is typing.

local M = {}

local waiting = {}
local flashing = false

local function is_idle()
  local mode = vim.api.nvim_get_mode()
  return (mode.mode == "n" or mode.mode == "nt") and not mode.blocking and vim.fn.getcmdwintype() == ""
end

local function run_waiting()
  while #waiting > 0 and is_idle() do
    table.remove(waiting, 1)()
  end
  if #waiting > 0 then
    vim.api.nvim_create_autocmd("SafeState", {
      group = vim.api.nvim_create_augroup("compileloop.idle", {}),
      callback = function()
        if is_idle() then
          vim.schedule(run_waiting)
          return true
        end
      end,
    })
  end
end

--- Runs `action` once the user is in Normal mode, with no command half typed.
function M.when_idle(action)
  table.insert(waiting, action)
  vim.schedule(run_waiting)
end

function M.one_line(text)
  return vim.trim((text:gsub("[%c ]+", " ")))
end

function M.shorten(text, width)
  text = M.one_line(text)
  if vim.fn.strdisplaywidth(text) <= width then
    return text
  end
  text = vim.fn.strcharpart(text, 0, width)
  while text ~= "" and vim.fn.strdisplaywidth(text) >= width do
    text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
  end
  return text .. "…"
end

function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

--- A passing line that never asks for Enter, and stays out of :messages.
function M.flash(text)
  if is_idle() and vim.o.cmdheight > 0 then
    vim.api.nvim_echo({ { M.shorten(text, vim.v.echospace - 1) } }, false, {})
    flashing = true
  end
end

--- Clears the passing line, unless a real message has taken its place.
function M.unflash()
  if flashing then
    M.flash("")
  end
  flashing = false
end

---@param level? "INFO"|"WARN"|"ERROR"
function M.tell(text, level)
  M.when_idle(function()
    flashing = false
    vim.cmd.redraw() -- or two messages in a row would ask for Enter
    vim.notify(
      vim.startswith(text, "CompileLoop") and text or "CompileLoop: " .. text,
      vim.log.levels[level or "INFO"]
    )
  end)
end

return M
