-- The floating window that shows one offer.

local render = require("compileloop.render")

local M = {}

local HIGHLIGHTS = {
  CompileLoopVerified = { link = "DiagnosticOk" },
  CompileLoopPartial = { link = "DiagnosticWarn" },
  CompileLoopVerifying = { link = "DiagnosticInfo" },
  CompileLoopChecked = { link = "Statement" },
  CompileLoopFailed = { link = "DiagnosticError" },
  CompileLoopStale = { link = "Comment" },
  CompileLoopTitle = { link = "Title" },
  CompileLoopLabel = { link = "Comment" },
  CompileLoopFile = { link = "Directory" },
  CompileLoopAdded = { link = "Added" },
  CompileLoopRemoved = { link = "Removed" },
  CompileLoopChange = { reverse = true },
  CompileLoopCode = { link = "Identifier" },
  CompileLoopButton = { reverse = true, bold = true },
}
local KEYS = { a = "accept", r = "reject", t = "another", i = "include_tests", u = "undo" }
local ACCEPT = {
  verified = "Accept",
  checked = "Accept",
  partial = "Accept partial",
  guess = "Accept guess",
  skeleton = "Accept skeleton",
}

local namespace = vim.api.nvim_create_namespace("compileloop.preview")
---@type { offer: table, window: integer, buffer: integer, at_top: boolean?, full: table, tight: table, rows: table? }?
local shown

--- The offer on screen.
function M.offer()
  local visible = shown
    and vim.api.nvim_win_is_valid(shown.window)
    and vim.api.nvim_win_get_buf(shown.window) == shown.buffer
    and vim.api.nvim_win_get_tabpage(shown.window) == vim.api.nvim_get_current_tabpage()
  return visible and shown.offer or nil
end

function M.close()
  local closing = shown
  shown = nil
  vim.api.nvim_create_augroup("compileloop.preview", {})
  if closing then
    pcall(vim.api.nvim_win_close, closing.window, true)
  end
end

--- Gives the height that the rows need.
local function fill(rows)
  local buffer = shown.buffer
  if shown.rows == rows then
    return vim.api.nvim_win_text_height(shown.window, {}).all
  end
  shown.rows = rows
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local texts = vim.tbl_map(function(row)
    return row.text
  end, rows)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, texts)
  vim.bo[buffer].modifiable = false
  for index, row in ipairs(rows) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, index - 1, 0, {
      end_col = #row.text,
      hl_group = row.group,
      virt_text = row.margin and { { row.margin, row.group or "CompileLoopLabel" } },
      virt_text_pos = "inline",
    })
    for _, span in ipairs(row.spans or {}) do
      local from, to, group = unpack(span)
      vim.api.nvim_buf_set_extmark(buffer, namespace, index - 1, from, { end_col = to, hl_group = group })
    end
  end
  return vim.api.nvim_win_text_height(shown.window, {}).all
end

local function height_to_first_change()
  local last = 1
  for index, row in ipairs(shown.rows) do
    if row.group == "CompileLoopRemoved" or row.group == "CompileLoopAdded" then
      last = index
    end
    if row.group == "CompileLoopAdded" or (last > 1 and last < index) then
      break
    end
  end
  return vim.api.nvim_win_text_height(shown.window, { end_row = last - 1 }).all
end

--- What can be done with the offer, the main thing first. Each has a key, a label and a subcommand.
local function choices(offer, look)
  local reject = { "r", "reject", "reject" }
  if look == "stale" then
    return { { "t", "Repair again", "another" }, reject }
  elseif look == "failed" then
    return { { "u", "Undo", "undo" }, { "r", "keep", "keep" } }
  elseif look == "accepted" then
    return { { "u", "Undo", "undo" } }
  elseif not offer.canAccept then
    return { reject }
  end
  local all = { { "a", ACCEPT[look], "accept" }, reject, { "t", "try another", "another" } }
  if offer.needsTestChanges then
    table.insert(all, 2, { "i", "repair the tests too", "include-tests" })
  end
  return all
end

--- The main choice as a button, then as many of the others as fit.
local function footer(look, focused, width, has_more)
  local labels = vim.tbl_map(function(choice)
    return focused and choice[1] .. " " .. choice[2] or choice[3]
  end, choices(shown.offer, look))
  table.insert(labels, focused and #labels + 1 or 2, focused and "q close" or "review")
  local main = (" %s%s "):format(focused and "" or ":CompileLoop ", table.remove(labels, 1))
  local function rest()
    return (" %s %s"):format(table.concat(labels, " · "), has_more and "↓ more " or "")
  end
  while #labels > 0 and vim.fn.strdisplaywidth(main .. rest()) > width do
    table.remove(labels)
  end
  local needs_answer = shown.offer.canAccept or look == "stale" or look == "failed"
  return { { main, needs_answer and "CompileLoopButton" or "NormalFloat" }, { rest(), "NormalFloat" } }
end

--- With focus it takes the room it needs. Without, it keeps to the half of the screen away from the cursor.
local function place()
  if not M.offer() then
    return
  end
  local window, look = shown.window, render.look(shown.offer)
  local group = render.LOOKS[look].group
  local focused = vim.api.nvim_get_current_win() == window
  local room = vim.o.lines - vim.o.cmdheight - 1
  local width = math.max(math.min(vim.o.columns - 4, 110), 1)
  vim.api.nvim_win_set_width(window, width)
  local most = (focused and room or math.floor(room / 2)) - 2
  local needed = fill(shown.full)
  if needed > most and height_to_first_change() > most then
    needed = fill(shown.tight)
  end
  local height = math.max(math.min(needed, most), 1)
  if not focused then
    shown.at_top = vim.fn.win_screenpos(0)[1] + vim.fn.winline() - 1 > room / 2
  end
  vim.api.nvim_win_set_config(window, {
    relative = "editor",
    row = shown.at_top and 0 or math.max(room - height - 2, 0),
    col = math.floor((vim.o.columns - width - 2) / 2),
    width = width,
    height = height,
    border = "rounded",
    title = { { " " .. render.of_kind(shown.offer, render.LOOKS[look].banner) .. " ", group } },
    footer = footer(look, focused, width, needed > height),
  })
  vim.wo[window].winhighlight = "FloatBorder:" .. group
end

--- Shows a new state of the offer that is on screen.
function M.refresh(offer)
  shown.offer, shown.full, shown.tight = offer, render.rows(offer), render.rows(offer, true)
  place()
end

local function watch(buffer)
  local group = vim.api.nvim_create_augroup("compileloop.preview", {})
  vim.api.nvim_create_autocmd({ "InsertEnter", "TabLeave" }, { group = group, callback = M.close })
  vim.api.nvim_create_autocmd(
    { "VimResized", "WinEnter", "CursorMoved" },
    { group = group, callback = place }
  )
  vim.api.nvim_create_autocmd("WinLeave", {
    group = group,
    buffer = buffer,
    callback = vim.schedule_wrap(function()
      if shown and shown.buffer == buffer and vim.api.nvim_get_current_buf() ~= buffer then
        M.close()
      end
    end),
  })
end

---@param actions table<string, fun(offer: table)> What the keys do
function M.open(offer, actions, focus)
  if M.offer() == offer then
    return focus and vim.api.nvim_set_current_win(shown.window)
  end
  M.close()
  for name, highlight in pairs(HIGHLIGHTS) do
    vim.api.nvim_set_hl(0, name, vim.tbl_extend("force", highlight, { default = true }))
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].modeline = false
  vim.bo[buffer].tabstop = vim.bo.tabstop
  local layout = { relative = "editor", row = 0, col = 0, width = 1, height = 1, style = "minimal" }
  local window = vim.api.nvim_open_win(buffer, false, layout)
  for name, value in pairs({ wrap = true, linebreak = true, breakindent = true, winfixbuf = true }) do
    vim.wo[window][0][name] = value
  end
  vim.wo[window][0].breakindentopt = "column:15"
  shown = { window = window, buffer = buffer }
  M.refresh(offer)

  for key, action in pairs(KEYS) do
    vim.keymap.set("n", key, function()
      actions[action](shown.offer)
    end, { buffer = buffer, nowait = true, desc = "CompileLoop: " .. action })
  end
  for _, key in ipairs({ "q", "<Esc>" }) do
    vim.keymap.set("n", key, M.close, { buffer = buffer, nowait = true, desc = "CompileLoop: close" })
  end
  vim.bo[buffer].filetype = "compileloop"
  watch(buffer)
  if focus then
    vim.api.nvim_set_current_win(window)
  end
end

return M
