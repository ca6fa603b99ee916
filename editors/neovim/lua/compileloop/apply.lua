-- Applies all files of an accepted offer, or none.

local lines = require("compileloop.lines")
local whole_files = require("compileloop.whole_files")

local function refuse(file, why)
  error(("%s %s."):format(file.path, why), 0)
end

local function with_options(options, values, action)
  local saved = {}
  for name, value in pairs(values) do
    saved[name], options[name] = options[name], value
  end
  local ok, failure = pcall(action)
  for name, value in pairs(saved) do
    options[name] = value
  end
  return ok, failure
end

local function load(name)
  local buffer = vim.fn.bufadd(name)
  with_options(vim.o, { shortmess = vim.o.shortmess .. "AF", autoread = true }, function()
    if not vim.api.nvim_buf_is_loaded(buffer) then
      vim.fn.bufload(buffer)
    elseif not vim.bo[buffer].modified then
      vim.cmd("silent checktime " .. buffer) -- Neovim does not notice changes on disk by itself
    end
  end)
  return buffer
end

local function content(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
end

local function holds(buffer, text)
  local function plain(list)
    return (table.concat(list, "\n") .. "\n"):gsub("\r\n", "\n")
  end
  return vim.api.nvim_buf_is_loaded(buffer) and plain(content(buffer)) == plain(lines.split(text))
end

local function open(file)
  local name = vim.uri_to_fname(file.uri)
  if vim.fn.filewritable(name) ~= 1 then
    refuse(file, "is read-only or gone")
  end
  local buffer = load(name)
  if not vim.bo[buffer].modifiable or vim.bo[buffer].readonly then
    refuse(file, "is read-only")
  end
  return { file = file, name = name, buffer = buffer, had_edits = vim.bo[buffer].modified }
end

--- Changes only the lines that differ, so that marks and the cursor stay. It is one undo step.
local function rewrite(buffer, text)
  local old = content(buffer)
  -- A file with mixed line endings is read as "unix", and keeps its carriage returns in the text.
  local new = lines.split(text, table.concat(old):find("\r", 1, true) ~= nil)
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("let &l:undolevels = &l:undolevels") -- ends the undo step before ours
    for hunk in vim.iter(lines.hunks(old, new)):rev() do
      local added = vim.list_slice(new, hunk.new_start + 1, hunk.new_start + hunk.new_count)
      vim.api.nvim_buf_set_lines(buffer, hunk.old_start, hunk.old_start + hunk.old_count, true, added)
    end
    vim.cmd("let &l:undolevels = &l:undolevels")
  end)
  vim.bo[buffer].buflisted = true
end

--- Without formatters or an added last line ending: what is saved is what was verified.
local function save(target)
  local options = vim.bo[target.buffer]
  options.endofline = vim.endswith(target.file.after, "\n")
  local ignored = vim.o.eventignore == "" and "BufWritePre" or vim.o.eventignore .. ",BufWritePre"
  with_options(vim.o, { eventignore = ignored }, function()
    with_options(options, { fixendofline = false }, function()
      vim.api.nvim_buf_call(target.buffer, function()
        vim.cmd("silent write ++p")
      end)
    end)
  end)
  return not options.modified
end

local function rewrite_all(targets)
  for _, target in ipairs(targets) do
    local ok, failure = pcall(rewrite, target.buffer, target.file.after)
    if not ok then
      refuse(target.file, "could not be changed: " .. tostring(failure))
    end
  end
end

local function is_edited(file)
  return file.before and file.after and not file.oldUri
end

local M = {}

--- Raises an error, having changed nothing, or returns what the user should know about saving.
--- A file without `before` is created, and one without `after` is deleted.
---@return string[] remarks
---@return table[] reversed The files that undo it
function M.files(files)
  local targets = vim.tbl_map(open, vim.tbl_filter(is_edited, files))
  -- Only now: loading one buffer runs autocommands, which may change another.
  for _, target in ipairs(targets) do
    if not holds(target.buffer, target.file.before) then
      refuse(target.file, "changed after the repair was made")
    end
  end
  local whole = whole_files.checked(files)
  local ok, failure = pcall(function()
    rewrite_all(targets)
    whole_files.write(whole)
  end)
  if not ok then
    for _, target in ipairs(targets) do
      pcall(rewrite, target.buffer, target.file.before)
      vim.bo[target.buffer].modified = target.had_edits or not holds(target.buffer, target.file.before)
    end
    error(failure, 0)
  end

  local remarks = {}
  for _, target in ipairs(targets) do
    if target.had_edits then
      table.insert(remarks, target.file.path .. " had unsaved edits, so it was not saved.")
    elseif not save(target) then
      table.insert(remarks, target.file.path .. " could not be saved.")
    end
  end
  -- The files are in place, whatever the user's autocommands make of that.
  local is_shown, reason = pcall(whole_files.show, whole)
  if not is_shown then
    table.insert(remarks, "The buffers could not follow their files: " .. tostring(reason))
  end
  return remarks, vim.tbl_map(function(file)
    return {
      uri = file.oldUri or file.uri,
      path = file.oldPath or file.path,
      oldUri = file.oldUri and file.uri,
      oldPath = file.oldUri and file.path,
      before = file.after,
      after = file.before,
      beforeBytes = file.after and not is_edited(file) and (file.afterBytes or vim.base64.encode(file.after)) or nil,
      afterBytes = file.beforeBytes,
      mode = whole.modes[file.uri],
    }
  end, files)
end

return M
